/* Shared by the tests of libgc.so.1. They are compiled against the system's headers, and run on
 * Boehm's collector as well, which shows that they ask for no more than it gives.
 *
 * Both are conservative, so a test makes many of what should die, and expects most to. */
#pragma once

#include "tests/libgc/boehm_headers.h"
#include "tests/unit/unit.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline, used))

enum { MANY = 200, MOST = MANY - 10, BLOCK_BYTES = 40 };
#define MIB ((size_t)1 << 20)

static inline void *stamped(void *block, size_t id)
{
    ((size_t *)block)[1] = ~id;
    return block;
}

static inline bool has_stamp(const void *block, size_t id)
{
    return block && ((const size_t *)block)[1] == ~id;
}

/* Allocates and drops `bytes`, overwriting whatever was wrongly reclaimed. */
static APART void churn(size_t bytes)
{
    for (size_t done = 0; done < bytes; done += 2 * BLOCK_BYTES) {
        memset(GC_malloc(BLOCK_BYTES), 1, BLOCK_BYTES);
        memset(GC_malloc_atomic(BLOCK_BYTES), 1, BLOCK_BYTES);
    }
}

static APART void collect(void)
{
    char dead[16384];
    explicit_bzero(dead, sizeof dead);
    GC_gcollect();
}

static inline bool is_on_genc(void)
{
    return dlsym(RTLD_DEFAULT, "genc_malloc");
}

/* Cycles that the collector starts itself, which on genc are mostly minor, and then a full one. */
static inline void stress(void)
{
    for (GC_word end = GC_get_gc_no() + 2; GC_get_gc_no() < end;)
        churn(MIB / 4);
    collect();
    churn(MIB);
}

/* A finalizer whose data is a counter. */
static inline void count_run(void *block, void *counter)
{
    (void)block;
    __atomic_add_fetch((int *)counter, 1, __ATOMIC_SEQ_CST);
}

/* A stamped block that adds to `counter` when it dies. */
static APART void *counted(int *counter, size_t id)
{
    void *block = stamped(GC_malloc(BLOCK_BYTES), id);
    GC_register_finalizer_no_order(block, count_run, counter, NULL, NULL);
    return block;
}

static APART void fill(void **places, size_t stride, int *counter)
{
    for (size_t i = 0; i < MANY; i++)
        places[i * stride] = counted(counter, i);
}

static APART void assert_intact(void *const *places, size_t stride, const int *counter)
{
    ck_assert_int_eq(*counter, 0);
    for (size_t i = 0; i < MANY; i++)
        ck_assert(has_stamp(places[i * stride], i));
}
