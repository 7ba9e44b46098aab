#include "tests/soak/block.h"

#include <malloc.h>

/* A long block's pattern is dense at the start and then has one word a page or so. */
enum { DENSE_WORDS = 32, SPARSE_STEP_WORDS = 509 };

__thread uint64_t random_state;

static size_t next_word(size_t word)
{
    return word + (word < DENSE_WORDS ? 1 : SPARSE_STEP_WORDS);
}

static size_t word_count(size_t bytes)
{
    return (bytes - sizeof(struct block)) / sizeof(uint64_t);
}

static struct block *fill(struct block *block, uint64_t id, size_t bytes)
{
    block->id = id;
    block->bytes = (uint32_t)bytes;
    for (size_t word = 0; word < word_count(bytes); word = next_word(word))
        block->pattern[word] = stamp_of(id + word);
    return stamped(block, id);
}

static void check_pattern(const struct block *block, uint64_t id, size_t bytes)
{
    REQUIRE(has_stamp(block, id) && block->id == id);
    for (size_t word = 0; word < word_count(bytes); word = next_word(word))
        REQUIRE(block->pattern[word] == stamp_of(id + word));
}

/* Mostly small, and now and then up to a megabyte. */
static size_t random_bytes(void)
{
    size_t most = pick(20) ? 8 : pick(20) ? 256 : pick(20) ? 4096 : 32768;
    return (1 + pick(most)) * sizeof(struct block);
}

static void *zeroed(void *memory, size_t bytes)
{
    const uint64_t *words = memory;
    for (size_t word = 0; words && word < bytes / sizeof *words; word = next_word(word))
        REQUIRE(words[word] == 0);
    return memory;
}

static void *allocate(size_t bytes, bool *is_atomic)
{
    static const size_t child = offsetof(struct block, child);
    size_t alignment = (size_t)32 << pick(8);
    void *memory = NULL;
    switch (pick(10)) {
    case 0:
    case 1:
        return malloc(bytes);
    case 2:
        return zeroed(calloc(bytes / 8, 8), bytes);
    case 3:
        REQUIRE(posix_memalign(&memory, alignment, bytes) == 0);
        REQUIRE((uintptr_t)memory % alignment == 0);
        return memory;
    case 4:
        *is_atomic = true;
        return genc_malloc_atomic(bytes);
    case 5:
    case 6:
        return zeroed(genc_malloc_array(genc_layout_new(sizeof(struct block), &child, 1),
                                        bytes / sizeof(struct block)),
                      bytes);
    default:
        return zeroed(genc_malloc(bytes), bytes);
    }
}

struct block *block_new(uint64_t id)
{
    size_t bytes = random_bytes();
    bool is_atomic = false;
    struct block *block = allocate(bytes, &is_atomic);
    REQUIRE(block && malloc_usable_size(block) >= bytes);
    *block = (struct block){.is_atomic = is_atomic};
    return fill(block, id, bytes);
}

struct block *block_new_movable(uint64_t id)
{
    enum { BYTES = 23 * sizeof(struct block) };
    return fill(genc_malloc(BYTES), id, BYTES);
}

struct block *block_check(struct block *block, uint64_t id)
{
    REQUIRE(has_stamp(block, id));
    check_pattern(block, id, block->bytes);
    if (block->child)
        check_pattern(block->child, ~id, block->child->bytes);
    return block;
}

void block_renew_child(struct block *block)
{
    if (block->is_atomic)
        return;
    if (block->child && pick(2))
        block_free(block->child);
    block->child = NULL;
    block->child = block_new(~block->id);
}

struct block *block_resize(struct block *block, uint64_t moved_id)
{
    uintptr_t before = hide(block);
    uint64_t id = block->id;
    size_t bytes = random_bytes();
    size_t kept_bytes = bytes < block->bytes ? bytes : block->bytes;
    block = pick(2) ? realloc(block, bytes) : genc_realloc(block, bytes);
    check_pattern(block, id, kept_bytes);
    if (hide(block) != before)
        id = moved_id;
    if (block->child)
        fill(block->child, ~id, block->child->bytes);
    return fill(block, id, bytes);
}

void block_free(struct block *block)
{
    STORE(block->stamp, 0);
    free(block);
}
