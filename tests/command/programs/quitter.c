/* Exits from a function whose frame holds a block, and which ends in that call. */
#include "subject.h"

__attribute__((noinline, noreturn)) void quit_holding(void)
{
    void *volatile held = malloc(4321);
    exit(!held);
}

SEPARATE void next_in_the_file(void)
{
    NO_TAIL_CALL();
}

int main(void)
{
    next_in_the_file();
    quit_holding();
}
