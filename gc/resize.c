#include "gc/resize.h"

#include "base/options.h"
#include "base/window.h"
#include "gc/alloc.h"
#include "gc/collect/collect.h"
#include "gc/collect/mark/layout.h"
#include "gc/collect/origins/origins.h"
#include "gc/heap/large.h"
#include "gc/heap/manual.h"
#include "gc/heap/reentry.h"
#include "gc/owner.h"
#include "gc/trim.h"

#include <errno.h>
#include <string.h>

/* The last byte is kept back, so that a pointer past the usable ones stays inside the slot. */
static size_t usable_bytes(struct block block)
{
    bool typed = word_site(*block.word) == SITE_TYPED;
    size_t kept_bytes = typed ? sizeof(layout_id) : 1;
    return block.slot_bytes - GENC_MIN(kept_bytes, block.slot_bytes);
}

size_t alloc_usable_bytes(const void *pointer)
{
    struct block block;
    return block_find_exact(pointer, &block) ? usable_bytes(block) : reentry_bytes(pointer);
}

static bool small_slot_suits(size_t room_bytes, size_t bytes)
{
    return bytes <= room_bytes && bytes + 4 * GRANULE_BYTES >= room_bytes / 2;
}

/* A block that grows by small steps gets room to spare, so that it is copied less often. */
static size_t bytes_to_reserve(size_t old_bytes, size_t bytes)
{
    bool grows = bytes > old_bytes && old_bytes >= 8 * GRANULE_BYTES;
    return grows ? GENC_MAX(bytes, old_bytes + old_bytes / 4) : bytes;
}

static bool resize_in_place(struct block block, size_t bytes)
{
    size_t room_bytes = usable_bytes(block);
    if (unit_of(block.start)->class_index != CLASS_LARGE)
        return small_slot_suits(room_bytes, bytes);
    if (heap_lock_depth || bytes < CLASS_MAX_SLOT_BYTES / 2 || word_site(*block.word) == SITE_TYPED)
        return false;
    if (bytes <= room_bytes && bytes >= room_bytes - room_bytes / 4)
        return true;
    /* Under defer, a pointer into the part that is given up must stay harmless. */
    if (bytes < room_bytes && options.free == FREE_DEFER)
        return bytes >= room_bytes / 2;
    collect_poll(bytes > room_bytes ? GENC_MIN(bytes - room_bytes, WINDOW_BYTES) : 0);
    bool fits = large_resize(block.start, bytes);
    trim_poll(size_minus(room_bytes, bytes));
    return fits;
}

/* The old block is left alone, so the program loses nothing but that memory. */
static GENC_COLD void *resize_misused(void *pointer, size_t bytes)
{
    struct block block;
    owner_report_misuse(pointer, "realloc");
    size_t rest_bytes = block_find((uintptr_t)pointer, &block)
                            ? block.start + block.slot_bytes - (uintptr_t)pointer
                            : reentry_bytes(pointer);
    if (!rest_bytes) {
        errno = ENOMEM;
        return NULL;
    }
    void *copy = alloc_block(&(struct alloc_request){.bytes = bytes, .site = SITE_MALLOC});
    return copy ? memcpy(copy, pointer, GENC_MIN(bytes, rest_bytes)) : NULL;
}

/* Moving pages empties the old block, but freeing an unreached one reads it. The lock keeps a
 * copy's marks from being applied in between. */
static void move_and_free(void *to, struct block from, size_t bytes)
{
    bool needs_lock = heap_is_marking() && !manual_malloc_is_on();
    if (needs_lock)
        collect_lock();
    if (handed_on_is_unreached(GENC_LOAD(*from.word)))
        memcpy(to, (const void *)from.start, bytes);
    else
        large_move(to, (void *)from.start, bytes);
    alloc_free((void *)from.start);
    if (needs_lock)
        collect_unlock();
}

static GENC_NOINLINE void *resize_generally(void *pointer, size_t bytes)
{
    struct block block;
    if (GENC_UNLIKELY(!owner_find_block(pointer, &block, false)))
        return resize_misused(pointer, bytes);
    slot_word word = GENC_LOAD(*block.word);
    if (GENC_UNLIKELY(word_is_quarantined(word)))
        origins_note_life(block, word, false);
    if (resize_in_place(block, bytes))
        return pointer;

    size_t old_bytes = usable_bytes(block);
    unsigned site = word_site(word);
    size_t id_bytes = site == SITE_TYPED ? sizeof(layout_id) : 0;
    struct alloc_request request = {.bytes = GENC_MIN(bytes, SIZE_MAX / 2) + id_bytes,
                                    .zeroed = site == SITE_MANAGED || site == SITE_TYPED,
                                    .site = site};
    void *moved = alloc_with_room(&request, bytes_to_reserve(old_bytes, request.bytes));
    if (!moved)
        return bytes <= old_bytes ? pointer : NULL;
    if (id_bytes)
        *layout_trailer((uintptr_t)moved, unit_of((uintptr_t)moved)->slot_bytes) =
            *layout_trailer(block.start, block.slot_bytes);
    if (bytes > old_bytes && old_bytes >= CLASS_MAX_SLOT_BYTES && !heap_lock_depth &&
        options.free == FREE_NOW) {
        move_and_free(moved, block, old_bytes);
        return moved;
    }
    memcpy(moved, pointer, GENC_MIN(bytes, old_bytes));
    alloc_free(pointer);
    return moved;
}

/* The usual case is an ordinary small malloc block, and a cached slot to move it to. */
void *alloc_resize(void *pointer, size_t bytes)
{
    struct block block;
    if (GENC_UNLIKELY(!block_find_exact(pointer, &block)))
        return resize_generally(pointer, bytes);
    slot_word word = GENC_LOAD(*block.word);
    if (GENC_UNLIKELY(word_site(word) < SITE_MALLOC || !owner_is_sole(word) ||
                      unit_of(block.start)->class_index == CLASS_LARGE ||
                      options.collect_every_bytes))
        return resize_generally(pointer, bytes);
    size_t old_bytes = block.slot_bytes - 1;
    if (small_slot_suits(old_bytes, bytes))
        return pointer;
    void *moved = alloc_try(bytes_to_reserve(old_bytes, bytes), word_site(word));
    if (GENC_UNLIKELY(!moved))
        return resize_generally(pointer, bytes);
    memcpy(moved, pointer, GENC_MIN(bytes, old_bytes));
    alloc_free(pointer);
    return moved;
}
