/* Under glibc a large block lies in one mapping, so mremap can move and extend its pages. Blocks
 * that are then lost, with holes in them, must be usable when they are handed out again. */
#include "protect.h"

#include <malloc.h>

static OPAQUE void move_pages_away(char *block, size_t size)
{
    char *pages = block + -(uintptr_t)block % PAGE;
    size -= PAGE;
    fill(pages, size, size);
    char *moved = mremap(pages, size, 2 * size, MREMAP_MAYMOVE);
    EXPECT(moved != MAP_FAILED);
    check(moved, size, size);
    EXPECT(munmap(moved, 2 * size) == 0);
}

/* realloc moves the page tables of such a block, which leaves it in several mappings. */
static OPAQUE char *grown_block(size_t size)
{
    char *block = block_new(size, 0);
    void *neighbour = block_new(size, 0);
    block = realloc(block, size + 8 * MB);
    free(neighbour);
    return block;
}

static bool remap_is_over;

static void *keep_counting(void *word)
{
    volatile size_t *counter = word;
    size_t count = *counter = 0;
    for (give(&parked, 1); !LOAD(remap_is_over); *counter = ++count)
        EXPECT(*counter == count);
    return NULL;
}

/* Shrinking moves nothing, so another thread may go on using the pages that stay. */
static void shrink_beside_writer(char *block, size_t size)
{
    char *pages = block + -(uintptr_t)block % PAGE;
    pthread_t thread = start(keep_counting, pages);
    take(&parked, 1);
    EXPECT(mremap(pages, size - PAGE, size - 2 * PAGE, 0) == pages);
    sleep_until(now_ms() + 2);
    STORE(remap_is_over, true);
    join(thread);
    free(block);
}

int main(void)
{
    mallopt(M_MMAP_THRESHOLD, 128 * 1024);
    move_pages_away(grown_block(16 * MB), 24 * MB);
    for (size_t size = MB; size <= 8 * MB; size += MB) {
        leak(BLOCK, 16 * MB);
        move_pages_away(block_new(size, 0), size);
    }
    shrink_beside_writer(grown_block(16 * MB), 24 * MB);
    leak_hard(MB);
    return verdict();
}
