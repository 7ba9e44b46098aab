/* A server that keeps updating a cache, and forks a child to answer each request from it. */
#include "workload.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CACHE_SLOTS = 30000, UPDATES_PER_REQUEST = 8000, UPDATES_IN_CHILD = 500 };

static void *cache[CACHE_SLOTS];
static size_t next_slot;

/* Replaces the oldest entries. */
static uint64_t cache_update(uint64_t *random, size_t count)
{
    uint64_t sum = 0;
    for (; count > 0; count--) {
        size_t bytes = random_size(random, 64, 4);
        sum += retire(cache[next_slot]);
        cache[next_slot] = stamp(TAKE(bytes), bytes, (uint32_t)bytes);
        next_slot = (next_slot + 1) % CACHE_SLOTS;
        tick();
    }
    return sum;
}

/* The child's exit status is its answer. */
static uint64_t answer_in_child(uint64_t random)
{
    pid_t child = fork();
    if (child == 0)
        _exit((int)(cache_update(&random, UPDATES_IN_CHILD) % 251));
    if (child < 0)
        fail("cannot fork");
    tick_now();
    int status = 0;
    while (waitpid(child, &status, 0) < 0)
        if (errno != EINTR)
            fail("cannot wait for a child");
    if (!WIFEXITED(status))
        fail("a child crashed");
    tick_resume();
    return WEXITSTATUS(status);
}

uint64_t workload_run(void)
{
    uint64_t random = 1, sum = cache_update(&random, CACHE_SLOTS);
    for (size_t request = scaled(100); request > 0; request--) {
        sum = mix(sum, cache_update(&random, UPDATES_PER_REQUEST));
        sum = mix(sum, answer_in_child(request));
    }
    return sum;
}
