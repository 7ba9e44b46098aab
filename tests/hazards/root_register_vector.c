/* The only pointers are in the vector registers and the red zone of a thread that spins. */
#include "hazard.h"

enum { XMM_WORDS = 2, YMM_WORDS = 4, ZMM_WORDS = 8, REGISTERS = 8 };

/* Moves the victims to where `load` says, erases the slots, spins, and stores them back. */
#define SPIN_WITH(words, numbers, load, store)                                                     \
    slot local[REGISTERS * (words)];                                                               \
    victims_make(local, COUNT(local));                                                             \
    scrub();                                                                                       \
    give(&parked, 1);                                                                              \
    __asm__ volatile("mov %0, %%rax; .irp n," numbers "; " load "; add %2, %%rax; .endr\n"         \
                     "1: sub $8, %%rax; movq $0, (%%rax); cmp %0, %%rax; jne 1b\n"                 \
                     "xor %%ecx, %%ecx\n"                                                          \
                     "2: pause; cmpl $0, (%1); je 2b\n"                                            \
                     ".irp n," numbers "; " store "; add %2, %%rax; .endr"                         \
                     :                                                                             \
                     : "D"(local), "S"(&leak_over), "i"(8 * (words))                               \
                     : "rax", "rcx", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14",  \
                       "xmm15", "cc", "memory");                                                   \
    victims_check(local, COUNT(local))

#define LOW "8,9,10,11,12,13,14,15"
#define HIGH "24,25,26,27,28,29,30,31"

static void *in_xmm(void *unused)
{
    SPIN_WITH(XMM_WORDS, LOW, "movdqu (%%rax), %%xmm\\n", "movdqu %%xmm\\n, (%%rax)");
    return unused;
}

static void *in_ymm(void *unused)
{
    SPIN_WITH(YMM_WORDS, LOW, "vmovdqu (%%rax), %%ymm\\n", "vmovdqu %%ymm\\n, (%%rax)");
    return unused;
}

static void *in_zmm(void *unused)
{
    SPIN_WITH(ZMM_WORDS, HIGH, "vmovdqu64 (%%rax), %%zmm\\n", "vmovdqu64 %%zmm\\n, (%%rax)");
    return unused;
}

static void *in_red_zone(void *unused)
{
    SPIN_WITH(1, "1,2,3,4,13,14,15,16", "mov (%%rax), %%rcx; mov %%rcx, -8*\\n(%%rsp)",
              "mov -8*\\n(%%rsp), %%rcx; mov %%rcx, (%%rax)");
    return unused;
}

int main(void)
{
    warm_up(BLOCK);
    pthread_t threads[] = {start(in_xmm, NULL), start(in_red_zone, NULL),
                           start(__builtin_cpu_supports("avx") ? in_ymm : in_xmm, NULL),
                           start(__builtin_cpu_supports("avx512f") ? in_zmm : in_xmm, NULL)};
    take(&parked, COUNT(threads));
    leak_for(0);
    for (int i = 0; i < COUNT(threads); i++)
        join(threads[i]);
    return verdict();
}
