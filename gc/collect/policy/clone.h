/* When marking is left to a copy of the process, and how far the program may run ahead of it. */
#pragma once

#include "gc/collect/policy/history.h"

#define CLONE_GIVE_UP UINT64_MAX

/* While the copy marks, a step is due each time that the heap has grown this much. */
#define CLONE_STEP_BYTES (32 * KIB)

struct clone_progress {
    size_t heap_bytes; /* as the copy was made */
    size_t live_bytes; /* a guess, like the next */
    uint64_t marking_ns;
    size_t extra_bytes;   /* allocated since, or duplicated by writes */
    size_t earlier_bytes; /* the same at the step before */
    uint64_t open_ns;
};

/* Whether a copy would be better than a stop. A tracker is better than either. */
bool clone_pays(const struct history *history, const struct situation *now);

/* The roots are saved in the stop. Beyond this, that would take as long as marking. */
size_t clone_root_limit_bytes(size_t heap_bytes);

/* How long the program should wait in this step, or CLONE_GIVE_UP to finish in a stop. */
uint64_t clone_wait_ns(const struct clone_progress *progress);
