/* Returning memory to the kernel as time passes. A busy program does it from the allocator's slow
 * paths, a piece at a time. Those keep postponing a timer, which is set only while much could be
 * returned. So it fires once the allocator has been quiet for a second, and then all of it goes. */
#pragma once

#include "gc/heap/heap.h"

#include <signal.h>

/* The heap's size at which to find out about the host, which small processes are spared. */
GENC_SHARED size_t trim_learn_bytes;

void trim_step(size_t freed_bytes);

/* From the allocator's slow paths, with no heap lock held. `freed_bytes` are a large block's. */
static inline void trim_poll(size_t freed_bytes)
{
    if (heap_spare_bytes() > MIB / 2 || heap_span_bytes() >= GENC_LOAD(trim_learn_bytes))
        trim_step(freed_bytes);
}

/* Returns all that this thread can, and tells whether that was anything. */
bool trim_all(void);

/* Likewise from a signal handler that has interrupted no section, with the collector's lock held.
 */
void trim_from_handler(void);

/* Once the stop signal's handler offers signals to trim_on_signal, and in the child of a fork.
 */
void trim_init(void);

/* Before the first thread is made. Later, the kernel takes milliseconds to prepare its barrier. */
void trim_expect_threads(void);

/* From calloc's slow path. glibc takes over the timer's signal for the first thread, even one of
 * its own, and then calls calloc from a new site. */
void trim_notice_threads(void);

/* Returns whether the signal was the timer's. */
bool trim_on_signal(const siginfo_t *info);
