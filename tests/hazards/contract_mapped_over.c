/* glibc unmaps a large block, and with it whatever the program had mapped over its pages. */
/* skip-modes: untracked */
#include "protect.h"

#include <malloc.h>
#include <sys/syscall.h>

enum {
    BY_MMAP,
    BY_SYSCALL,
    BY_MMAP_THEN_MOVED,
    BY_MREMAP,
    BY_MREMAP_SYSCALL,
    BY_SHMAT,
    BY_SHMAT_SYSCALL,
    BY_SHMDT,
    BY_MUNMAP,
    BY_MOVING_AWAY,
    BY_SHRINKING,
    BY_MLOCK,
    BY_MLOCK2,
    KINDS
};

static void alter(char *pages, size_t size, int kind, int file, int segment)
{
    const long protection = PROT_READ | PROT_WRITE, over = MAP_SHARED | MAP_FIXED;
    const long onto = MREMAP_MAYMOVE | MREMAP_FIXED;
    switch (kind) {
    case BY_SYSCALL:
        EXPECT(syscall(SYS_mmap, pages, size, protection, over, file, 0L) == (long)pages);
        break;
    case BY_MREMAP:
        EXPECT(mremap(map(size, MAP_SHARED, file), size, size, onto, pages) == pages);
        break;
    case BY_MREMAP_SYSCALL:
        EXPECT(syscall(SYS_mremap, map(size, MAP_SHARED, file), size, size, onto, pages) ==
               (long)pages);
        break;
    case BY_SHMAT:
        EXPECT(shmat(segment, pages, SHM_REMAP) == pages);
        break;
    case BY_SHMAT_SYSCALL:
        EXPECT(syscall(SYS_shmat, segment, pages, SHM_REMAP) == (long)pages);
        break;
    case BY_SHMDT:
        EXPECT(shmat(segment, pages, SHM_REMAP) == pages && shmdt(pages) == 0);
        break;
    case BY_MUNMAP:
        EXPECT(munmap(pages + PAGE, PAGE) == 0);
        break;
    case BY_MOVING_AWAY:
        EXPECT(munmap(mremap(pages, size, size, onto, map_private(size)), size) == 0);
        break;
    case BY_SHRINKING:
        EXPECT(mremap(pages, size, PAGE, 0) == pages);
        break;
    case BY_MLOCK:
        EXPECT(mlock(pages, PAGE) == 0);
        break;
    case BY_MLOCK2:
        EXPECT(mlock2(pages, PAGE, MLOCK_ONFAULT) == 0);
        break;
    default:
        EXPECT(mmap(pages, size, protection, over, file, 0) == pages);
    }
}

static OPAQUE void scribble(char *block, size_t size)
{
    memset(block, 1, size);
}

static void give_up_altered_block(size_t size, int kind)
{
    int file = memfd_create("pages", 0);
    EXPECT(ftruncate(file, (off_t)size) == 0);
    int segment = 0;
    char *shared = segment_new(size, &segment);
    char *pages = aligned_alloc(PAGE, size);
    char *neighbour = aligned_alloc(PAGE, size); /* so that realloc has to move */
    scribble(neighbour, PAGE);
    alter(pages, size, kind, file, segment);
    if (kind == BY_MMAP_THEN_MOVED) {
        pages = realloc(pages, 2 * size);
    } else {
        free(pages);
        pages = aligned_alloc(PAGE, size);
    }
    scribble(pages, size);
    char byte = 1;
    EXPECT(pread(file, &byte, 1, PAGE) == 1 && byte == 0);
    EXPECT(shared[PAGE] == 0);
    EXPECT(madvise(pages + -(uintptr_t)pages % PAGE, PAGE, MADV_DONTNEED) == 0); /* not locked */
    EXPECT(close(file) == 0 && shmdt(shared) == 0);
    free(pages);
    free(neighbour);
}

int main(void)
{
    mallopt(M_MMAP_THRESHOLD, 128 * 1024);
    for (size_t size = MB / 8; size <= 16 * MB; size *= 2)
        for (int kind = 0; kind < KINDS; kind++)
            give_up_altered_block(size, kind);
    return verdict_within(200);
}
