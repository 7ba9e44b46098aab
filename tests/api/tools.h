/* What every program that tests the API needs: stamps, seeded numbers and a clean stack. */
#pragma once

#include <genc.h>

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Never inlined or cloned, so its pointers stay in its own frame. */
#if __has_attribute(noipa)
#define APART __attribute__((noipa, unused))
#else
#define APART __attribute__((noinline, used))
#endif

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define MIB ((size_t)1 << 20)

/* A place for a pointer that the compiler may neither drop nor cache elsewhere. */
typedef void *volatile root;

/* No eight bytes of a stamp, at any offset, are a heap address: each byte is 0x80 or more. */
static inline uint64_t stamp_of(uint64_t id)
{
    return (id + 1) * 0x9e3779b97f4a7c15U | 0x8080808080808080U;
}

static inline void *stamped(void *block, uint64_t id)
{
    *(uint64_t *)block = stamp_of(id);
    return block;
}

static inline bool has_stamp(const void *block, uint64_t id)
{
    return block && *(const uint64_t *)block == stamp_of(id);
}

/* Turns a pointer into a word that is not one, and back. */
static inline uintptr_t hide(const void *pointer)
{
    return ~(uintptr_t)pointer;
}

static inline void *reveal(uintptr_t hidden)
{
    return (void *)~hidden;
}

static inline uint32_t random_below(uint64_t *state, size_t limit)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)((*state >> 32) * limit >> 32);
}

/* Erases stale pointers from the dead part of the stack and from the scratch registers. */
static APART void wipe(void)
{
    char dead[32768];
    explicit_bzero(dead, sizeof dead);
    __asm__ volatile(".irp r,rax,rcx,rdx,rsi,rdi,r8,r9,r10,r11; xor %%\\r, %%\\r; .endr\n"
                     ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15; pxor %%xmm\\n, %%xmm\\n; .endr"
                     :
                     :
                     : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "xmm0", "xmm1",
                       "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10",
                       "xmm11", "xmm12", "xmm13", "xmm14", "xmm15", "cc", "memory");
}

#define collect() (wipe(), genc_collect())
#define collect_minor() (wipe(), genc_collect_minor())

/* Allocates and drops `bytes`, overwriting whatever was wrongly reclaimed. */
static APART void churn(size_t bytes, size_t block_bytes)
{
    for (size_t done = 0; done < bytes; done += block_bytes)
        memset(genc_malloc_atomic(block_bytes), 0xee, block_bytes);
}

static inline uint64_t cycle_count(void)
{
    return genc_counter_get(GENC_MINOR_CYCLES) + genc_counter_get(GENC_FULL_CYCLES);
}

static inline void semaphore_take(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0)
        continue;
}

static inline size_t resident_bytes(void)
{
    char line[128] = "";
    FILE *file = fopen("/proc/self/statm", "re");
    if (!file || !fgets(line, sizeof line, file))
        abort();
    fclose(file);
    return strtoul(strchr(line, ' '), NULL, 10) * (size_t)sysconf(_SC_PAGESIZE);
}
