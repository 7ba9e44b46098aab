/* A server sets up kernel AIO at start, as nginx does, and never submits a request. */
#include "hazard.h"

#include <sys/syscall.h>

int main(void)
{
    unsigned long context = 0;
    if (syscall(SYS_io_setup, 32, &context))
        return SKIPPED;
    leak_hard(BLOCK);
    return verdict();
}
