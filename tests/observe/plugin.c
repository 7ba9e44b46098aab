/* Built twice, with equal code addresses but different names and frame sizes. */
#include <stdlib.h>

void plugin_run(void);

static __attribute__((noinline)) void NAME(void)
{
    char frame[FRAME_BYTES];
    __asm__ volatile("" : : "r"(malloc(FRAME_BYTES)), "r"(frame) : "memory");
}

void plugin_run(void)
{
    NAME();
    __asm__ volatile("");
}

/* Before genc's constructor, when the program is linked with this. */
__attribute__((constructor)) static void lose_early(void)
{
    if (getenv("LOSE_EARLY"))
        plugin_run();
}
