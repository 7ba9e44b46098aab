/* For tests of the heap. Check allocates from glibc, so the heap holds only what a test puts there.
 * Addresses kept in own memory are not roots. */
#pragma once

#include "base/options.h"
#include "base/own.h"
#include "gc/alloc.h"
#include "gc/collect/collect.h"
#include "gc/collect/verify.h"
#include "gc/heap/arena.h"
#include "scan/roots/roots.h"
#include "tests/hazards/chance.h"
#include "tests/unit/inside.h"

#include <string.h>

static inline void set_option(const char *name, const char *value)
{
    ck_assert(options_set(name, value));
}

/* Cycles run only when the test asks. */
static inline void start_heap(void)
{
    alloc_init();
    world_init();
    roots_init();
    set_option("GENC_MIN_HEAP", "64G");
}

static inline struct block new_block(size_t bytes, unsigned site)
{
    struct block block = {0};
    void *start =
        alloc_block(&(struct alloc_request){.bytes = bytes, .zeroed = true, .site = site});
    if (!block_find_exact(start, &block))
        ck_abort_msg("no block of %zu bytes", bytes);
    return block;
}

/* Erases stale addresses from the stack below the caller. */
__attribute__((unused)) static GENC_NOINLINE void scrub(void)
{
    char dead[16384];
    explicit_bzero(dead, sizeof dead);
}

/* Aborts if they disagree. */
static inline void check_tables(void)
{
    arena_lock_heap();
    verify_heap();
    arena_unlock_heap();
}

/* Check's own assertions make a system call even when they hold, which is too slow for a loop. */
#define REQUIRE(condition) ((condition) ? (void)0 : ck_abort_msg("%s", #condition))
