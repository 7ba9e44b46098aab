#include "gc/observe/check/proof.h"

#include "gc/collect/names/surroundings.h"
#include "scan/modules/modules.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    CLEAN_OTHER_BITS = 3,
    HANDLE_REACH_BYTES = 64,
    NEIGHBOURS = 4,
    LIST_STEPS_MAX = 1 << 20,
    IS_LIST = 1,
    IS_NO_LIST
};

static bool is_in_buffer_of(const FILE *stream, uintptr_t address)
{
    return address >= (uintptr_t)stream->_IO_buf_base && address < (uintptr_t)stream->_IO_buf_end;
}

/* Whether the text from `at` on, in that direction, ends soon and without a blank. */
static bool ends_as_one_word(const struct view *view, uintptr_t at, ptrdiff_t step)
{
    for (ptrdiff_t i = 0; i < HANDLE_REACH_BYTES; i++) {
        uint64_t character = view_load(view, at + (uintptr_t)(i * step), 1);
        if (character == ' ' || character == '\t' || character == '\n')
            return false;
        if (character < ' ' || character > '~')
            return true;
    }
    return false;
}

/* Programs print the addresses of blocks that they go on to lose. A handle is a word on its own. */
static bool is_handle(const struct name *name, const struct root *root)
{
    return !(root && (root->kind == ROOT_STACK || root->kind == ROOT_REGISTERS)) &&
           !is_in_buffer_of(stdout, name->source) && !is_in_buffer_of(stderr, name->source) &&
           ends_as_one_word(name->view, name->source, 1) &&
           ends_as_one_word(name->view, name->source, -1);
}

static int64_t offset_in(struct block block, size_t place, size_t width_bytes)
{
    uint64_t value = 0;
    surroundings_read(block, place, width_bytes, &value);
    return width_bytes == 4 ? (int32_t)value : (int64_t)value;
}

static uintptr_t named_from(const struct name *name, struct block block, size_t place,
                            uintptr_t offset)
{
    uintptr_t base = block.start + (name->relation % 2 ? place : 0);
    return name->relation < NAME_MINUS_BLOCK ? base + offset
           : name->relation < NAME_XOR_BLOCK ? base - offset
                                             : base ^ offset;
}

/* A list ends in a zero or comes round again, where a length would in the end lead nowhere. */
static bool is_list(const struct name *name, struct block holder)
{
    size_t place = name->source - holder.start;
    struct block block = holder;
    for (size_t steps = 0; steps < LIST_STEPS_MAX; steps++) {
        uintptr_t offset = (uintptr_t)offset_in(block, place, name->width_bytes);
        uintptr_t next = named_from(name, block, place, offset);
        /* With XOR, any constant leads there and back. */
        if (!offset || next == holder.start)
            return !offset || steps > 1;
        if (!block_find_exact((void *)next, &block) ||
            word_site(*block.word) != word_site(*holder.word))
            return false;
    }
    return false;
}

/* In a block's first word, an offset from the block is also one from the word. */
static bool recurs(const struct name *name)
{
    struct name from_word = *name;
    from_word.relation |= 1;
    return name_weigh(name) == NAME_SURE ||
           (name->source == block_at(name->source).start && name_weigh(&from_word) == NAME_SURE);
}

/* The holder's neighbours must bear the offset out with offsets of their own: a length or a
 * capacity that they share would lead each of them to some block as well. */
static bool is_like_its_neighbours(const struct name *name, struct block holder)
{
    size_t place = name->source - holder.start, count = 0, witness_count = 0;
    int64_t own = offset_in(holder, place, name->width_bytes);
    for (ptrdiff_t slot = -NEIGHBOURS; slot <= NEIGHBOURS; slot++) {
        struct block other, named;
        if (!slot || !block_find(holder.start + (uintptr_t)slot * holder.slot_bytes, &other) ||
            word_site(*other.word) != word_site(*holder.word))
            continue;
        int64_t offset = offset_in(other, place, name->width_bytes);
        if (!offset)
            continue;
        if (!block_find_exact((void *)named_from(name, other, place, (uintptr_t)offset), &named))
            return false;
        count++;
        witness_count += offset != own && word_site(*named.word) == word_site(*name->block.word);
    }
    bool is_usual = name->width_bytes == sizeof(uintptr_t) && name->relation <= NAME_PLUS_WORD;
    if (is_usual && witness_count && witness_count == count && (uint64_t)llabs(own) >= PAGE_BYTES)
        return true;
    return (witness_count || !count) && recurs(name);
}

static bool is_offset(struct proofs *proofs, const struct name *name)
{
    struct block holder = block_at(name->source);
    unsigned site = word_site(*holder.word);
    if (word_site(*name->block.word) != site)
        return is_like_its_neighbours(name, holder);
    if (!recurs(name))
        return false;
    uint64_t key = hash_map_pair(site * NAME_UNRELATED + name->relation,
                                 (uint32_t)(name->source - holder.start));
    uint64_t verdict = hash_map_get(&proofs->lists, key);
    if (!verdict)
        hash_map_put(&proofs->lists, key, verdict = is_list(name, holder) ? IS_LIST : IS_NO_LIST);
    return verdict == IS_LIST;
}

bool proof_rules_out_place(uintptr_t source, const struct root *root)
{
    struct range module = root ? modules_extent(source) : (struct range){0};
    return range_bytes(module) &&
           (root->kind != ROOT_MODULE || range_holds(module, (uintptr_t)is_list));
}

/* The bytes of other pointers are dense with near misses too. */
static bool is_other_data(const struct name *name, const struct root *root)
{
    if (proof_rules_out_place(name->source, root))
        return true;
    uint64_t top = view_load(name->view, align_down(name->source, 8), 8) >> 44;
    return name->other_bits > CLEAN_OTHER_BITS && (top == 5 || top == 7);
}

bool proof_holds(struct proofs *proofs, const struct name *name, const struct root *root)
{
    if (is_other_data(name, root))
        return false;
    if (name->encoding == NAME_HEX || name->encoding == NAME_DECIMAL)
        return name_weigh(name) >= NAME_LIKELY && is_handle(name, root);
    if (name->relation != NAME_UNRELATED)
        return is_offset(proofs, name);
    return name_weigh(name) >= NAME_LIKELY;
}

void proof_release(struct proofs *proofs)
{
    hash_map_release(&proofs->lists);
}
