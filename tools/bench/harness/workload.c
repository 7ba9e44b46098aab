/* A workload's main(), its arguments, its threads and its stall clock. */
#include "workload.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { THREAD_STACK_BYTES = 256 * KIB };

struct worker {
    pthread_t thread;
    uint64_t (*body)(size_t index);
    size_t index;
    uint64_t result;
};

bool workload_frees;
__thread int ticks_left;

static double scale;
static char **parameters;
static __thread uint64_t last_read_ns;
static _Atomic uint64_t worst_stall_ns;

void fail(const char *what)
{
    fprintf(stderr, "%s\n", what);
    _Exit(1);
}

size_t scaled(size_t amount)
{
    size_t result = (size_t)((double)amount * scale);
    return result ? result : 1;
}

size_t parameter(const char *name, size_t fallback)
{
    size_t length = strlen(name);
    for (char **pair = parameters; *pair; pair++)
        if (strncmp(*pair, name, length) == 0 && (*pair)[length] == '=')
            return strtoull(*pair + length + 1, NULL, 10);
    return fallback;
}

void print_figure(const char *name, double value)
{
    printf("%s=%.12g\n", name, value);
}

uint64_t clock_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void tick_resume(void)
{
    last_read_ns = clock_ns();
    ticks_left = TICKS_PER_CLOCK_READ;
}

void tick_forget_stalls(void)
{
    worst_stall_ns = 0;
    tick_resume();
}

void tick_now(void)
{
    uint64_t before_ns = last_read_ns;
    tick_resume();
    uint64_t gap_ns = last_read_ns - before_ns;
    uint64_t worst_ns = worst_stall_ns;
    while (gap_ns > worst_ns && !atomic_compare_exchange_weak(&worst_stall_ns, &worst_ns, gap_ns))
        continue;
}

uint64_t retire_all(void **slots, size_t count)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += retire(slots[i]);
        slots[i] = NULL;
        tick();
    }
    return sum;
}

static void *worker_main(void *argument)
{
    struct worker *worker = argument;
    tick_resume();
    worker->result = worker->body(worker->index);
    tick_now();
    return NULL;
}

uint64_t run_threads(size_t count, uint64_t (*body)(size_t index))
{
    struct worker *workers = checked(calloc(count, sizeof *workers));
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
    for (size_t i = 0; i < count; i++) {
        workers[i] = (struct worker){.body = body, .index = i};
        if (pthread_create(&workers[i].thread, &attributes, worker_main, &workers[i]) != 0)
            fail("cannot start a thread");
    }
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        pthread_join(workers[i].thread, NULL);
        sum += workers[i].result;
    }
    pthread_attr_destroy(&attributes);
    drop(workers);
    tick_resume();
    return sum;
}

int main(int argc, char **argv)
{
    const char *usage = "arguments: free|leak SCALE [NAME=NUMBER...]";
    if (argc < 3)
        fail(usage);
    workload_frees = strcmp(argv[1], "free") == 0;
    scale = strtod(argv[2], NULL);
    parameters = argv + 3;
    if (!(scale > 0) || (!workload_frees && strcmp(argv[1], "leak") != 0))
        fail(usage);

    tick_resume();
    uint64_t checksum = workload_run();
    tick_now();
    print_figure("stall_ms", (double)worst_stall_ns / 1e6);
    printf("checksum=%016" PRIx64 "\n", checksum);
    return 0;
}
