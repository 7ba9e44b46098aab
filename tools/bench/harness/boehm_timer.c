/* Preloaded into a program that uses libgc, adds the milliseconds of each cycle to the file
 * $BENCH_CYCLES. */
#include <fcntl.h>
#include <gc.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static int log_descriptor;

static void note(GC_EventType event)
{
    static struct timespec began;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    if (event == GC_EVENT_START)
        began = now;
    else if (event == GC_EVENT_END)
        dprintf(log_descriptor, "%.3f\n",
                (double)(now.tv_sec - began.tv_sec) * 1e3 +
                    (double)(now.tv_nsec - began.tv_nsec) / 1e6);
}

__attribute__((constructor)) static void start(void)
{
    log_descriptor = open(getenv("BENCH_CYCLES") ?: "", O_WRONLY | O_APPEND | O_CLOEXEC);
    GC_set_on_collection_event(note);
}
