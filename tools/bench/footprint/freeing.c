/* Programs that do not leak. */
#include "shape.h"

#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static long cpu_ms(void)
{
    return clock() / (CLOCKS_PER_SEC / 1000);
}

/* Twice fills and frees, in random order, then sleeps. */
static long bursts(long mib, long block_bytes, long idle_seconds)
{
    long count = mib * MIB / block_bytes;
    void **blocks = pointer_table(count);
    for (int round = 0; round < 2; round++) {
        for (long i = 0; i < count; i++)
            blocks[i] = filled(block_bytes);
        for (long left = count; left; left--) {
            long i = random_bits() % left;
            free(blocks[i]);
            blocks[i] = blocks[left - 1];
        }
    }
    munmap(blocks, count * sizeof *blocks);
    sleep(idle_seconds);
    return rss_mib();
}

static pthread_barrier_t all_idle;

static void *use_every_size(void *largest_bytes)
{
    for (size_t bytes = 16; bytes <= *(size_t *)largest_bytes; bytes += bytes / 8 + 16) {
        void *blocks[64];
        int count = bytes < KIB ? 64 : 4;
        for (int i = 0; i < count; i++)
            blocks[i] = filled(bytes);
        for (int i = 0; i < count; i++)
            free(blocks[i]);
    }
    pthread_barrier_wait(&all_idle);
    pause();
    return NULL;
}

/* A pool of threads that have each freed all that they allocated. */
static long idle_threads(long count, long largest_bytes, long idle_seconds)
{
    pthread_barrier_init(&all_idle, NULL, count + 1);
    for (pthread_t thread; count--;)
        if (pthread_create(&thread, NULL, use_every_size, &largest_bytes))
            fail("cannot start a thread");
    pthread_barrier_wait(&all_idle);
    sleep(idle_seconds);
    return rss_mib();
}

/* Zeroed tables that are written only here and there. */
static long sparse(long count, long mib, long stride_kib)
{
    void **tables = pointer_table(count);
    for (long i = 0; i < count; i++) {
        char *bytes = tables[i] = checked(calloc(mib, MIB));
        for (long at = 0; at < mib * MIB; at += stride_kib * KIB)
            bytes[at] = 1;
        USE(bytes);
    }
    return peak_mib();
}

/* The same, in milliseconds of CPU. */
static long sparse_ms(long count, long mib, long stride_kib)
{
    sparse(count, mib, stride_kib);
    return cpu_ms();
}

/* Each phase fills memory with a new size, and frees all but a few. */
static long phases(long count, long mib, long keep_one_in)
{
    void **blocks = pointer_table(mib * MIB / 32),
         **retained = pointer_table(count * mib * MIB / 32);
    for (long bytes = 32; count--; bytes += 16) {
        for (long i = 0; i < mib * MIB / bytes; i++)
            blocks[i] = filled(bytes);
        for (long i = 0; i < mib * MIB / bytes; i++) {
            if (random_bits() % keep_one_in)
                free(blocks[i]);
            else
                *retained++ = blocks[i];
        }
    }
    return peak_mib();
}

/* Frees most blocks, and asks for the memory to be returned. */
static long trimmed(long mib, long block_bytes, long keep_one_in)
{
    long count = mib * MIB / block_bytes;
    void **blocks = pointer_table(count);
    for (long i = 0; i < count; i++)
        blocks[i] = filled(block_bytes);
    for (long i = 0; i < count; i++)
        if (random_bits() % keep_one_in)
            free(blocks[i]);
    malloc_trim(0);
    return rss_mib();
}

/* MiB of address space left in use, under a limit on it, once everything is freed. */
static long address_space(long mib, long block_bytes, long limit_mib)
{
    if (setrlimit(RLIMIT_AS, &(struct rlimit){limit_mib * MIB, limit_mib * MIB}) != 0)
        fail("cannot limit the address space");
    long count = mib * MIB / block_bytes;
    void **blocks = pointer_table(count);
    for (long i = 0; i < count; i++)
        blocks[i] = filled(block_bytes);
    for (long i = 0; i < count; i++)
        free(blocks[i]);
    return status_mib("VmSize:");
}

/* Milliseconds of CPU for taking and freeing a generous buffer, beside a live heap. */
static long temporaries_ms(long live_mib, long buffer_mib, long count)
{
    void **live = pointer_table(live_mib * MIB / 64);
    for (long i = 0; i < live_mib * MIB / 64; i++)
        *(void **)(live[i] = checked(calloc(1, 56))) = live[random_bits() % (i + 1)];
    long start = cpu_ms();
    while (count--) {
        char *buffer = memset(checked(malloc(buffer_mib * MIB)), 1, 4 * KIB);
        USE(buffer);
        free(buffer);
    }
    return cpu_ms() - start;
}

const struct shape freeing_shapes[] = {
    {"bursts", "MIB BLOCK_BYTES IDLE_SECONDS", bursts},
    {"idle_threads", "COUNT LARGEST_BYTES IDLE_SECONDS", idle_threads},
    {"sparse", "COUNT MIB STRIDE_KIB", sparse},
    {"sparse_ms", "COUNT MIB STRIDE_KIB", sparse_ms},
    {"phases", "COUNT MIB KEEP_ONE_IN", phases},
    {"trimmed", "MIB BLOCK_BYTES KEEP_ONE_IN", trimmed},
    {"address_space", "MIB BLOCK_BYTES LIMIT_MIB", address_space},
    {"temporaries_ms", "LIVE_MIB BUFFER_MIB COUNT", temporaries_ms},
    {0},
};
