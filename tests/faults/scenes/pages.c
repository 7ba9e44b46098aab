/* Large blocks that move, and blocks whose pages the program has changed. */
#include "tests/faults/scenes/scene.h"

static void move_huge_block(void)
{
    char *block = malloc(17 * MB);
    void *volatile in_the_way = malloc(17 * MB);
    if (block) {
        fill(block, BLOCK, 1);
        char *grown = realloc(block, 40 * MB);
        block = grown ? grown : block;
        check(block, BLOCK, 1);
    }
    free(block);
    free(in_the_way);
}

static void remap_split_block(void)
{
    char *block = valloc(MB);
    if (!block)
        return;
    fill(block, BLOCK, 2);
    EXPECT(madvise(block + MB / 2, MB / 2, MADV_DONTDUMP) == 0);
    mremap(block, MB, MB, 0);
    check(block, BLOCK, 2);
    free(block);
}

enum ending { FREED, SHRUNK, LOST };

/* The file's pages are read-only, so a block that is given them cannot be filled. */
static OPAQUE void map_over_block(size_t size, enum ending ending, int file)
{
    char *block = valloc(size);
    if (!block)
        return;
    EXPECT(mmap(block + size / 2, size / 2, PROT_READ, MAP_SHARED | MAP_FIXED, file, 0) !=
           MAP_FAILED);
    if (ending == FREED)
        free(block);
    if (ending == SHRUNK)
        free(realloc(block, size / 4));
}

static void fill_new_blocks(size_t size)
{
    void *blocks[8];
    for (int i = 0; i < COUNT(blocks); i++)
        if ((blocks[i] = valloc(size)))
            fill(blocks[i], size, 3);
    for (int i = 0; i < COUNT(blocks); i++) {
        if (blocks[i])
            check(blocks[i], size, 3);
        free(blocks[i]);
    }
}

int main(void)
{
    move_huge_block();
    remap_split_block();
    int file = scratch_file(MB);
    for (enum ending ending = FREED; ending <= LOST; ending++)
        for (size_t size = MB / 8; size <= MB; size *= 8) {
            map_over_block(size, ending, file);
            scrub();
            genc_collect();
            genc_collect();
            fill_new_blocks(size);
        }
    return verdict_within(0);
}
