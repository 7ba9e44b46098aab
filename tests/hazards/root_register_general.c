/* The only pointers are in the general registers of threads that spin without making calls. */
#include "hazard.h"

#define EACH_REGISTER ".irp r,rbx,r8,r9,r10,r11,r12,r13,r14,r15\n"
enum { REGISTERS = 9 };

static void *spinner(void *unused)
{
    slot local[REGISTERS];
    victims_make(local, REGISTERS);
    scrub();
    give(&parked, 1);
    __asm__ volatile("mov %0, %%rax\n" EACH_REGISTER
                     "mov (%%rax), %%\\r; movq $0, (%%rax); add $8, %%rax; .endr\n"
                     "1: pause; cmpl $0, (%1); je 1b\n"
                     "mov %0, %%rax\n" EACH_REGISTER "mov %%\\r, (%%rax); add $8, %%rax; .endr"
                     :
                     : "D"(local), "S"(&leak_over)
                     : "rax", "rbx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "cc",
                       "memory");
    victims_check(local, REGISTERS);
    return unused;
}

int main(void)
{
    warm_up(BLOCK);
    pthread_t first = start(spinner, NULL), second = start(spinner, NULL);
    take(&parked, 2);
    leak_for(500);
    join(first);
    join(second);
    return verdict();
}
