/* What the heap decides, as pure functions: how much free memory to keep, where to use huge pages,
 * and how large a thread's cache may grow. */
#pragma once

#include "base/range.h"

/* Free memory that is never worth returning from a heap with this much in use. */
size_t rules_floor_bytes(size_t used_bytes);

/* The same while the heap is growing, when free memory that cannot be used adds to the peak. */
size_t rules_growth_floor_bytes(size_t used_bytes);

/* The reserve is the free memory that is kept beyond the floor. It starts empty, grows when memory
 * that was returned is needed again, and shrinks by what lies unused for a whole tick. */
struct reserve {
    size_t wanted_bytes;
    size_t returned_bytes;                    /* and not needed again so far */
    size_t least_idle_bytes, most_idle_bytes; /* since the last tick */
};

void reserve_note_idle(struct reserve *reserve, size_t idle_bytes);
void reserve_note_returned(struct reserve *reserve, size_t bytes);
void reserve_note_fresh(struct reserve *reserve, size_t bytes);

/* Returns how much to give back for having lain unused since the last tick. */
size_t reserve_tick(struct reserve *reserve, size_t idle_bytes, size_t floor_bytes);

/* How much of `idle_bytes` to return now. */
size_t reserve_excess_bytes(size_t idle_bytes, size_t floor_bytes, size_t reserve_bytes);

/* The most that the reserve may be. Without a timer, an idle process would keep it for good.
 * `address_limit_bytes` is SIZE_MAX if there is none. */
size_t reserve_limit_bytes(bool has_timer, size_t address_limit_bytes);

/* Memory is dense if at most DENSITY_MISSES of DENSITY_SAMPLES pages are unwritten. */
enum { DENSITY_SAMPLES = 8, DENSITY_MISSES = 1 };

/* The size from which a heap has any huge pages. `host_reclaims` is whether a hypervisor takes back
 * the kernel's free ones. */
size_t rules_huge_heap_bytes(bool host_reclaims);

/* Whether `bytes` of new memory get huge pages, if `earlier_bytes` of their kind prove dense. */
bool rules_sample_suffices(size_t bytes, size_t earlier_bytes);

/* The slots in a thread's bin after it has been empty or full `turns` times; 0 for no bin.
 * `room_bytes` is what all threads' caches may still grow by. */
enum { BIN_LAST_TURN = 32 };
size_t rules_bin_capacity(size_t slot_bytes, unsigned turns, size_t room_bytes);
size_t rules_cache_limit_bytes(unsigned cpu_count);
