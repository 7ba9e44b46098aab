/* Allocates from many distinct call stacks, with two sites in each: one that leaks and one
 * whose blocks stay reachable.
 *
 *     sites    how many sites
 *     wait     1 to print a line when done, and stay alive until standard input ends
 */
#include "workload.h"

#include <stdio.h>

enum { BLOCK_BYTES = 48 };

typedef uint64_t fork_fn(size_t path);

static void *kept;

__attribute__((noinline)) static uint64_t allocate(size_t path)
{
    void **link = TAKE(BLOCK_BYTES);
    *link = kept;
    kept = link;
    return path + retire(stamp(TAKE(BLOCK_BYTES), BLOCK_BYTES, 1));
}

/* Each octal digit of `path` chooses one frame of the stack. No function appears twice, because
 * genc folds recursion. The constants keep the compiler from merging the functions. */
#define FORK(level, inner, n)                                                                      \
    __attribute__((noinline)) static uint64_t level##_##n(size_t path)                             \
    {                                                                                              \
        return mix(inner(path), n);                                                                \
    }
#define LEVEL(level, inner)                                                                        \
    FORK(level, inner, 1)                                                                          \
    FORK(level, inner, 2)                                                                          \
    FORK(level, inner, 3)                                                                          \
    FORK(level, inner, 4)                                                                          \
    FORK(level, inner, 5)                                                                          \
    FORK(level, inner, 6)                                                                          \
    FORK(level, inner, 7)                                                                          \
    FORK(level, inner, 8)                                                                          \
    static uint64_t level(size_t path)                                                             \
    {                                                                                              \
        static fork_fn *const forks[] = {level##_1, level##_2, level##_3, level##_4,               \
                                         level##_5, level##_6, level##_7, level##_8};              \
        return forks[path % COUNT_OF(forks)](path / COUNT_OF(forks));                              \
    }
LEVEL(store, allocate)
LEVEL(render, store)
LEVEL(query, render)
LEVEL(route, query)
LEVEL(parse, route)
LEVEL(serve, parse)

uint64_t workload_run(void)
{
    uint64_t sum = 0;
    for (size_t path = scaled(parameter("sites", 1000) / 2); path > 0; path--) {
        sum += serve(path);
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
