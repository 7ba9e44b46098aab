/* What every workload shares. A workload is one file that defines workload_run(), and is run as
 *
 *     PROGRAM free|leak SCALE [NAME=NUMBER...]
 *
 * It prints NAME=VALUE figures. Its checksum depends on SCALE and the parameters alone, never on
 * the allocator or on whether it frees. Roots stay in stacks and static data, where Boehm looks. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Does the work and returns its checksum. */
uint64_t workload_run(void);

extern bool workload_frees;

/* `amount` times SCALE, and at least 1. */
size_t scaled(size_t amount);

size_t parameter(const char *name, size_t fallback);
void print_figure(const char *name, double value);
uint64_t clock_ns(void);
__attribute__((noreturn)) void fail(const char *what);

/* Runs `body` on `count` threads at once and returns the sum of its results. */
uint64_t run_threads(size_t count, uint64_t (*body)(size_t index));

/* A stall is the longest gap between two clock reads by one thread, so every long loop ticks:
 * tick() after a short operation, tick_now() after one that takes microseconds, and tick_resume()
 * after a wait that the workload chose, which is not a stall. */
enum { TICKS_PER_CLOCK_READ = 64 };
extern __thread int ticks_left;
void tick_now(void);
void tick_resume(void);
void tick_forget_stalls(void);

static inline void tick(void)
{
    if (__builtin_expect(--ticks_left < 0, 0))
        tick_now();
}

static inline void *checked(void *block)
{
    if (__builtin_expect(!block, 0))
        fail("out of memory");
    return block;
}

/* A macro, so that each use is an allocation site of its own. */
#define TAKE(bytes) checked(malloc(bytes))

static inline void drop(void *block)
{
    if (workload_frees)
        free(block);
}

static inline uint64_t mix(uint64_t sum, uint64_t value)
{
    return (sum << 5) + sum + value;
}

/* SplitMix64: any state is a good seed. */
static inline uint64_t random_next(uint64_t *state)
{
    uint64_t bits = *state += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

/* `limit` is at most 2^32. */
static inline size_t random_below(uint64_t *state, size_t limit)
{
    return (random_next(state) >> 32) * limit >> 32;
}

/* A size in [least, least << doublings), each doubling as likely as the next. */
static inline size_t random_size(uint64_t *state, size_t least, unsigned doublings)
{
    uint64_t bits = random_next(state);
    size_t base = least << ((bits & 0xffff) * doublings >> 16);
    return base + ((bits >> 32) * base >> 32);
}

/* Returns a block of at least 16 bytes after writing `value` at both its ends. */
static inline void *stamp(void *block, size_t bytes, uint32_t value)
{
    uint32_t *words = (uint32_t *)block;
    words[0] = (uint32_t)(bytes / sizeof *words - 1);
    words[1] = words[words[0]] = value;
    return block;
}

/* Drops a stamped block, or NULL, and returns what it held. */
static inline uint64_t retire(void *block)
{
    if (!block)
        return 0;
    const uint32_t *words = (const uint32_t *)block;
    uint64_t held = (uint64_t)words[1] + words[words[0]];
    drop(block);
    return held;
}

/* Retires and clears every slot. */
uint64_t retire_all(void **slots, size_t count);

#ifdef __cplusplus
}
#endif
