/* How an open cycle is cut into stops and slices. `forced` is GENC_CYCLES=sliced, which cuts it as
 * finely as it can, for tests. */
#pragma once

#include "base/range.h"
#include "base/sys.h"

#include <stddef.h>

#define SLICE_UNLIMITED UINT64_MAX

/* What a slice and a stop usually take. */
#define SLICE_NS (3 * NS_PER_MS / 2)
#define SLICE_STOP_MARK_NS (5 * NS_PER_MS / 2)
#define SLICE_STOP_SWEEP_NS NS_PER_MS

/* A slice is due each time that the heap has grown this much, or this much time has passed. */
#define SLICE_STEP_BYTES (128 * KIB)
#define SLICE_GAP_NS (2 * NS_PER_MS)

struct slice_progress {
    size_t opened_bytes; /* the heap as the cycle began */
    size_t grown_bytes;  /* all growth between its steps */
    size_t coming_bytes; /* about to be allocated */
    uint64_t open_ns;    /* how long ago it began */
};

/* How long the next step may take, or SLICE_UNLIMITED to finish the cycle. */
uint64_t slice_length_ns(const struct slice_progress *progress, bool forced);

/* How long a stop may mark, after `stop_count` earlier ones. `fixed_ns` is what this one has cost
 * apart from the heap. */
uint64_t slice_stop_mark_ns(unsigned stop_count, uint64_t fixed_ns, bool forced);

/* Whether a full cycle should spend extra stops on preparing its sweep. */
bool slice_prepares_sweep(uint64_t fixed_ns, bool eden_is_small, bool forced);

/* Whether to pass over the written pages again before the next stop. `pass_count` passes have been
 * made since the last one, and the latest found `written_bytes`. */
bool slice_cleans_again(unsigned pass_count, size_t written_bytes);
