/* The main thread leaves, and genc's finalizer thread must not keep the process alive. */
#include "tests/faults/scenes/scene.h"

#include <sys/syscall.h>

static slot kept;

static void never_run(void *block, void *data)
{
    fail(CORRUPT, "%p was finalized with %p", block, data);
}

int main(void)
{
    kept = genc_malloc(BLOCK);
    if (kept)
        genc_finalize(kept, never_run, NULL);
    /* pthread_exit would need memory to load its unwinder. */
    return (int)syscall(SYS_exit, verdict_within(0));
}
