/* glibc unmaps a large block, and with it whatever the program had mapped over its pages. */
/* skip-modes: untracked */
#include "protect.h"

#include <malloc.h>
#include <sys/syscall.h>

enum { BY_MMAP, BY_SYSCALL, BY_MUNMAP, BY_MMAP_THEN_MOVED, KINDS };

static void alter(char *pages, size_t size, int kind, int file)
{
    enum { PROTECTION = PROT_READ | PROT_WRITE, FLAGS = MAP_SHARED | MAP_FIXED };
    if (kind == BY_MUNMAP)
        EXPECT(munmap(pages + PAGE, PAGE) == 0);
    else if (kind == BY_SYSCALL)
        EXPECT(syscall(SYS_mmap, pages, size, PROTECTION, FLAGS, file, 0L) == (long)pages);
    else
        EXPECT(mmap(pages, size, PROTECTION, FLAGS, file, 0) == pages);
}

static OPAQUE void scribble(char *block, size_t size)
{
    memset(block, 1, size);
}

static void give_up_altered_block(size_t size, int kind)
{
    int file = memfd_create("pages", 0);
    EXPECT(ftruncate(file, (off_t)size) == 0);
    char *pages = aligned_alloc(PAGE, size);
    char *neighbour = aligned_alloc(PAGE, size); /* so that realloc has to move */
    scribble(neighbour, PAGE);
    alter(pages, size, kind, file);
    if (kind == BY_MMAP_THEN_MOVED) {
        pages = realloc(pages, 2 * size);
    } else {
        free(pages);
        pages = aligned_alloc(PAGE, size);
    }
    scribble(pages, size);
    char byte = 1;
    EXPECT(pread(file, &byte, 1, PAGE) == 1 && byte == 0);
    EXPECT(close(file) == 0);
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
