/* Allocates from many distinct call stacks, with two sites in each: one that leaks and one
 * whose blocks stay reachable.
 *
 *     sites    how many sites
 *     wait     1 to print a line when done, and stay alive until standard input ends
 */
#include "workload.h"

#include <stdio.h>

enum { FORK_COUNT = 8, DEPTH = 7, BLOCK_BYTES = 48 };

static void *kept;

static uint64_t descend(size_t path, int depth);

/* The constants keep the compiler from merging the functions or making tail calls. */
#define DEFINE_FORK(n)                                                                             \
    __attribute__((noinline)) static uint64_t fork_##n(size_t path, int depth)                     \
    {                                                                                              \
        return mix(descend(path, depth), n);                                                       \
    }
DEFINE_FORK(1)
DEFINE_FORK(2)
DEFINE_FORK(3)
DEFINE_FORK(4)
DEFINE_FORK(5)
DEFINE_FORK(6)
DEFINE_FORK(7)
DEFINE_FORK(8)

/* Each digit of `path` chooses one frame of the stack. */
static uint64_t descend(size_t path, int depth)
{
    static uint64_t (*const forks[FORK_COUNT])(size_t, int) = {fork_1, fork_2, fork_3, fork_4,
                                                               fork_5, fork_6, fork_7, fork_8};
    if (depth > 0)
        return forks[path % FORK_COUNT](path / FORK_COUNT, depth - 1);
    void **link = TAKE(BLOCK_BYTES);
    *link = kept;
    kept = link;
    return retire(stamp(TAKE(BLOCK_BYTES), BLOCK_BYTES, 1));
}

uint64_t workload_run(void)
{
    uint64_t sum = 0;
    for (size_t path = scaled(parameter("sites", 1000) / 2); path > 0; path--) {
        sum += descend(path, DEPTH);
        tick();
    }
    if (parameter("wait", 0)) {
        puts("ready");
        fflush(stdout);
        while (getchar() != EOF)
            continue;
    }
    return sum;
}
