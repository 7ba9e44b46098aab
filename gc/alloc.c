#include "gc/alloc.h"

#include "base/options.h"
#include "base/window.h"
#include "gc/collect/collect.h"
#include "gc/collect/layout.h"
#include "gc/collect/orphans.h"
#include "gc/collect/quarantine.h"
#include "gc/heap/altered.h"
#include "gc/heap/large.h"
#include "gc/heap/rescue.h"
#include "gc/heap/span.h"
#include "gc/observe/counters.h"
#include "gc/observe/log.h"
#include "gc/observe/misuse.h"
#include "gc/observe/record.h"

#include <errno.h>
#include <string.h>

static bool is_ready;

void alloc_apply_options(void)
{
    if (options.collect_every_bytes)
        site_disable_fast_path();
    if (options.free == FREE_DEFER)
        GENC_STORE(heap.fast_free_bytes, 0);
}

void alloc_init(void)
{
    if (GENC_LIKELY(__atomic_load_n(&is_ready, __ATOMIC_ACQUIRE)))
        return;
    heap_init();
    alloc_apply_options();
    record_init();
    __atomic_store_n(&is_ready, true, __ATOMIC_RELEASE);
}

/* Threads add to the total in steps, to keep its cache line quiet. */
static GENC_NOINLINE void count_towards_forced_cycle(size_t bytes)
{
    static GENC_THREAD_LOCAL size_t own_bytes;
    static size_t total_bytes;
    size_t every_bytes = options.collect_every_bytes;
    own_bytes += GENC_MIN(GENC_MAX(bytes, 1), every_bytes);
    if (own_bytes < GENC_MIN(every_bytes / 64, 4 * KIB))
        return;
    size_t after_bytes = GENC_ADD(total_bytes, own_bytes);
    bool due = after_bytes / every_bytes != (after_bytes - own_bytes) / every_bytes;
    own_bytes = 0;
    if (due)
        collect_force();
}

GENC_INLINE void *try_request(const struct alloc_request *request, size_t bytes)
{
    unsigned class_index = class_for(bytes, GENC_MAX(request->alignment_bytes, GRANULE_BYTES));
    if (class_index == CLASS_LARGE) {
        collect_poll(GENC_MIN(bytes, WINDOW_BYTES));
        return large_alloc(bytes, request->alignment_bytes, request->zeroed, request->site);
    }
    void *block = bin_pop(&tlab_here.bins[class_index], request->site);
    if (!block) {
        collect_poll(0);
        block = tlab_alloc(class_index, request->site);
    }
    if (block && request->zeroed)
        memset(block, 0, size_classes[class_index].slot_bytes);
    return block;
}

/* Other threads may take what the cycles reclaim, so the attempts start over while a fair share of
 * the heap comes free. They are counted, because a request may never find its room in one piece. */
static GENC_COLD void *retry_request(const struct alloc_request *request, size_t bytes)
{
    enum { ROUNDS = 64, FAIR_SHARE = 50 };
    for (unsigned round = 0; round < ROUNDS; round++) {
        uint64_t before_bytes = GENC_LOAD(counters.reclaimed_bytes);
        for (unsigned attempt = 0; collect_for_allocation(bytes, attempt); attempt++) {
            void *block = try_request(request, bytes);
            if (block)
                return block;
        }
        uint64_t gained_bytes = GENC_LOAD(counters.reclaimed_bytes) - before_bytes;
        if (gained_bytes <= GENC_MAX(bytes, heap_used_bytes() / FAIR_SHARE))
            break;
    }
    errno = ENOMEM;
    return NULL;
}

/* The slot has room for `reserved_bytes`, which are at least those asked for. */
GENC_INLINE void *alloc_with_room(const struct alloc_request *request, size_t reserved_bytes)
{
    alloc_init();
    if (GENC_UNLIKELY(heap_lock_depth))
        return rescue_alloc(request->bytes, request->alignment_bytes);
    if (GENC_UNLIKELY(options.collect_every_bytes))
        count_towards_forced_cycle(request->bytes);
    void *block = try_request(request, reserved_bytes);
    if (GENC_UNLIKELY(!block))
        block = retry_request(request, request->bytes);
    return block;
}

void *alloc_block(const struct alloc_request *request)
{
    return alloc_with_room(request, request->bytes);
}

static GENC_COLD void report_misuse(const void *pointer, const char *call)
{
    if (heap_lock_depth || rescue_bytes(pointer))
        return;
    struct block block;
    const char *what = "a pointer that is not from malloc";
    if (block_find((uintptr_t)pointer, &block) && block.start != (uintptr_t)pointer)
        what = "a pointer into the middle of a block";
    else if (block_find_exact(pointer, &block))
        what = "an object that belongs to genc";
    else if (heap_holds((uintptr_t)pointer))
        what = "a block that is already free";
    GENC_ADD(counters.bad_frees, 1);
    collect_lock();
    log_line("ignored %s of %s: 0x%lx", call, what, (uintptr_t)pointer);
    collect_unlock();
    misuse_note(pointer);
}

static GENC_NOINLINE void free_into_full_bin(unsigned class_index, struct slot slot)
{
    if (GENC_UNLIKELY(heap_lock_depth))
        return; /* the slot stays cached for good */
    size_t slot_bytes = size_classes[class_index].slot_bytes;
    if (GENC_UNLIKELY(slot_bytes >= ALTERED_MIN_BYTES))
        altered_release((struct block){(uintptr_t)slot.block, slot_bytes, slot.word}, 0);
    tlab_free(class_index, slot);
    /* A program that only frees must still bring an open cycle to its end. */
    if (GENC_LOAD(heap.is_marking))
        collect_poll(0);
}

/* The slot is cached already, so a cycle from here on leaves the flag on. */
GENC_INLINE void free_cached(void *pointer, slot_word *word)
{
    const struct unit *unit = unit_of((uintptr_t)pointer);
    uint8_t *flag = &heap.span_flags[unit_index(unit->start)];
    if (GENC_LOAD(*flag) != SPAN_YOUNG)
        GENC_STORE(*flag, SPAN_YOUNG);
    struct bin *bin = &tlab_here.bins[unit->class_index];
    if (GENC_LIKELY(bin->top != bin->limit)) {
        bin_push(bin, (struct slot){pointer, word});
        return;
    }
    free_into_full_bin(unit->class_index, (struct slot){pointer, word});
}

void alloc_free_cached(void *pointer, slot_word *word)
{
    free_cached(pointer, word);
}

/* A block that the program owns, and in which nobody else takes an interest. */
static bool is_ordinary(slot_word word)
{
    return word_site(word) >= SITE_MANAGED && !(word_state(word) & STATE_WATCHED) &&
           !word_is_quarantined(word);
}

void alloc_free_aged(void *pointer, slot_word *word)
{
    if (GENC_UNLIKELY(!is_ordinary(GENC_LOAD(*word)))) {
        alloc_free_slow(pointer);
        return;
    }
    word_set_site(word, SITE_CACHED);
    GENC_ORDER();
    free_cached(pointer, word);
}

/* Returns whether the program may free or resize the block. */
static GENC_COLD bool ask_watchers(struct block block, bool release)
{
    collect_lock();
    bool allowed = client_may_free(block);
    if (allowed && release) {
        client_released(block, RELEASE_FREED);
        word_set_state(block.word, word_load_state(block.word) & ~STATE_WATCHED);
    }
    collect_unlock();
    return allowed;
}

GENC_INLINE bool find_owned(void *pointer, struct block *block, bool release)
{
    return block_find_exact(pointer, block) &&
           (GENC_LIKELY(!(word_load_state(block->word) & STATE_WATCHED)) ||
            ask_watchers(*block, release));
}

void alloc_free_slow(void *pointer)
{
    struct block block;
    if (GENC_UNLIKELY(!find_owned(pointer, &block, true))) {
        report_misuse(pointer, "free");
        return;
    }
    slot_word word = GENC_LOAD(*block.word);
    if (GENC_UNLIKELY(word_is_quarantined(word))) {
        quarantine_note_life(block, word, true);
        if (!heap_lock_depth)
            orphans_note_owner(block);
    }
    if (options.free == FREE_DEFER) {
        word_set_site(block.word, SITE_FREED);
    } else if (unit_of(block.start)->class_index != CLASS_LARGE) {
        word_set_site(block.word, SITE_CACHED);
        GENC_ORDER();
        alloc_free_cached(pointer, block.word);
    } else if (!heap_lock_depth && !large_free(block.start)) {
        report_misuse(pointer, "free");
    }
}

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
    return block_find_exact(pointer, &block) ? usable_bytes(block) : rescue_bytes(pointer);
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
    return large_resize(block.start, bytes);
}

/* The old block is left alone, so the program loses nothing but that memory. */
static GENC_COLD void *resize_misused(void *pointer, size_t bytes)
{
    struct block block;
    report_misuse(pointer, "realloc");
    size_t rest_bytes = block_find((uintptr_t)pointer, &block)
                            ? block.start + block.slot_bytes - (uintptr_t)pointer
                            : rescue_bytes(pointer);
    if (!rest_bytes) {
        errno = ENOMEM;
        return NULL;
    }
    void *copy = alloc_block(&(struct alloc_request){.bytes = bytes, .site = SITE_MALLOC});
    return copy ? memcpy(copy, pointer, GENC_MIN(bytes, rest_bytes)) : NULL;
}

static GENC_NOINLINE void *resize_generally(void *pointer, size_t bytes)
{
    struct block block;
    if (GENC_UNLIKELY(!find_owned(pointer, &block, false)))
        return resize_misused(pointer, bytes);
    slot_word word = GENC_LOAD(*block.word);
    if (GENC_UNLIKELY(word_is_quarantined(word)))
        quarantine_note_life(block, word, false);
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
        options.free == FREE_NOW && !word_is_quarantined(word))
        large_move(moved, pointer, old_bytes);
    else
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
    if (GENC_UNLIKELY(word_site(word) < SITE_MALLOC || !is_ordinary(word) ||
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
