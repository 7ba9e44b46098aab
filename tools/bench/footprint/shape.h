/* Ways of using memory that can cost an allocator or a collector too much. A shape takes three
 * numbers and returns one figure, which is MiB of RSS unless its comment says otherwise. */
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define KIB 1024L
#define MIB (1024 * KIB)

/* Stops the compiler from removing a block, or the stores to it. */
#define USE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

struct shape {
    const char *name, *arguments;
    long (*run)(long, long, long);
};

/* Each ends with a shape that has no name. */
extern const struct shape freeing_shapes[], leaking_shapes[];

_Noreturn void fail(const char *what);

extern uint64_t random_state;
uint64_t random_bits(void);

/* These allocate nothing, so that looking does not wake the allocator. */
long status_mib(const char *key);
long rss_mib(void);
long peak_mib(void);

/* Writable memory from outside the heap. */
void *mapping(long bytes, int flags, int fd);
void **pointer_table(long count);

static inline void *checked(void *block)
{
    if (!block)
        fail("out of memory");
    return block;
}

/* Inlined, so that each use is an allocation site of its own. */
static inline __attribute__((always_inline)) void *filled(size_t bytes)
{
    void *block = memset(checked(malloc(bytes)), 1, bytes);
    USE(block);
    return block;
}
