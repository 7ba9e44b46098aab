/* Programs that leak. The first argument of each is how many MiB it loses. */
#include "shape.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* Keeps a function out of its callers, and their registers out of it. */
#if defined(__clang__)
#define OPAQUE __attribute__((noinline))
#else
#define OPAQUE __attribute__((noipa))
#endif

static void leak(long mib)
{
    for (long done = 0; done < mib * MIB; done += 200)
        filled(200);
}

static struct item {
    struct item *next;
} * head, *tail;

static OPAQUE void put(long bytes)
{
    struct item *item = checked(calloc(1, bytes));
    tail = *(tail ? &tail->next : &head) = item;
}

static OPAQUE void take(void)
{
    head = head->next;
}

/* A queue whose items are never freed, so each dead one still points to the next. */
static long queue(long mib, long item_bytes, long random_mib)
{
    random_state += getpid();
    uint64_t *noise = random_mib ? checked(malloc(random_mib * MIB)) : NULL;
    for (long i = 0; i < random_mib * MIB / 8; i++)
        noise[i] = random_bits();
    for (int i = 0; i < 1000; i++)
        put(item_bytes);
    for (long i = 0; i < mib * MIB / item_bytes; i++) {
        put(item_bytes);
        take();
    }
    USE(noise);
    return peak_mib();
}

/* The asm statements differ, so that the compiler cannot merge the calls. */
#define SITE(n)                                                                                    \
    case (n):                                                                                      \
        USE(memset(checked(malloc(bytes)), n, bytes));                                             \
        __asm__ volatile("# %0" : : "i"(n));                                                       \
        break;
#define SITES_4(n) SITE(n) SITE((n) + 1) SITE((n) + 2) SITE((n) + 3)
#define SITES_16(n) SITES_4(n) SITES_4((n) + 4) SITES_4((n) + 8) SITES_4((n) + 12)
#define SITES_64(n) SITES_16(n) SITES_16((n) + 16) SITES_16((n) + 32) SITES_16((n) + 48)

static OPAQUE void leak_from(long site, size_t bytes)
{
    switch (site) {
        SITES_64(0) SITES_64(64) SITES_64(128) SITES_64(192)
    }
}

/* Each request leaks a burst from one of up to 256 calls, in one of many sizes. */
static long scattered(long mib, long sites, long burst_kib)
{
    for (long done = 0; done < mib * MIB; done += burst_kib * KIB) {
        long site = random_bits() % sites, bytes = 16 << random_bits() % 12;
        bytes += random_bits() % bytes;
        for (long burst = 0; burst < burst_kib * KIB; burst += bytes)
            leak_from(site, bytes);
    }
    return peak_mib();
}

/* Most blocks leak, a few stay, and the size drifts. */
static long survivors(long mib, long keep_one_in, long largest_bytes)
{
    void **retained = pointer_table(mib * MIB / 16 / keep_one_in + 1);
    for (long done = 0, i = 0, bytes; done < mib * MIB; done += bytes) {
        void *block = filled(bytes = 16 + done * largest_bytes / (mib * MIB) / 16 * 16);
        if (i++ % keep_one_in == 0)
            *retained++ = block;
    }
    return peak_mib();
}

/* A worker leaks beside a large segment that its parent filled, as a database's backend does. */
static long beside_segment(long mib, long segment_mib, long unused)
{
    (void)unused;
    memset(mapping(segment_mib * MIB, MAP_SHARED | MAP_ANONYMOUS, -1), 7, segment_mib * MIB);
    pid_t worker = fork();
    int status;
    if (worker != 0)
        exit(worker < 0 || wait(&status) < 0 || status != 0);
    leak(mib);
    return status_mib("RssAnon:");
}

/* A leak beside many mapped files that are nearly all holes. */
static long beside_files(long mib, long count, long file_mib)
{
    while (count--) {
        int fd = open(".", O_TMPFILE | O_RDWR, 0600);
        if (fd < 0 || ftruncate(fd, file_mib * MIB) != 0)
            fail("cannot make a file in the current folder");
        *(char *)mapping(file_mib * MIB, MAP_SHARED, fd) = 1;
        close(fd);
    }
    leak(mib);
    return peak_mib();
}

const struct shape leaking_shapes[] = {
    {"queue", "MIB ITEM_BYTES RANDOM_MIB", queue},
    {"scattered", "MIB SITES BURST_KIB", scattered},
    {"survivors", "MIB KEEP_ONE_IN LARGEST_BYTES", survivors},
    {"beside_segment", "MIB SEGMENT_MIB 0", beside_segment},
    {"beside_files", "MIB COUNT FILE_MIB", beside_files},
    {0},
};
