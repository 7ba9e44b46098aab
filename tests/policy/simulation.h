/* A model of a program and its collector, driven by the real policy. Sizes and times are exact, so
 * a test gives the same result on any machine. */
#pragma once

#include "base/sys.h"
#include "gc/collect/policy/pace.h"
#include "gc/collect/policy/plan.h"

#define MINUTE_NS (60 * NS_PER_S)

/* A stretch of the program's life, in which the heap grows by `bytes`. */
struct stretch {
    size_t bytes;
    size_t block_bytes;      /* between polls; 64 KiB if 0 */
    size_t bytes_per_second; /* 1 GiB if 0 */
    unsigned lost_percent;   /* of the growth, what dies young; the rest lives */
    bool replaces_old;       /* as much dies in the old space as lives */
    bool is_untouched;
    bool frees;
};

struct simulation {
    struct options options;
    size_t limit_bytes, root_bytes;
    bool replaces_boehm; /* so dead blocks do not wait */
    bool old_is_written; /* so a minor cycle scans all of it */

    uint64_t now_ns;
    size_t old_bytes, young_bytes, untouched_bytes; /* all live */
    size_t dead_young_bytes, dead_old_bytes, waiting_bytes;
    bool frees;
    struct history history;
    struct pace pace;

    struct plan last_plan;
    struct figures {
        size_t decisions, minor_cycles, full_cycles, sliced_cycles;
        size_t peak_bytes, scanned_bytes;
        uint64_t cycles_ns;
    } seen;
};

/* With the default options and no limit. */
struct simulation simulation_new(void);

/* Returns what happened during this stretch alone. */
struct figures simulation_run(struct simulation *model, struct stretch stretch);

/* The allocator polls, before a request that is then freed again or not made. */
void simulation_poll(struct simulation *model, size_t coming_bytes);

size_t simulation_used_bytes(const struct simulation *model);

static inline size_t cycles_of(struct figures figures)
{
    return figures.minor_cycles + figures.full_cycles;
}
