#include "gc/free.h"

#include "base/options.h"
#include "gc/collect/collect.h"
#include "gc/collect/origins/origins.h"
#include "gc/collect/quarantine/handed_on.h"
#include "gc/heap/altered.h"
#include "gc/heap/large.h"
#include "gc/heap/span.h"
#include "gc/owner.h"
#include "gc/trim.h"

static void (*free_observer)(void *pointer);

void alloc_observe_frees(void (*observer)(void *pointer))
{
    GENC_STORE(free_observer, observer);
    heap_disable_fast_free();
}

static GENC_NOINLINE void free_into_full_bin(unsigned class_index, struct slot slot)
{
    if (GENC_UNLIKELY(heap_lock_depth))
        return; /* the slot stays cached for good */
    size_t slot_bytes = size_classes[class_index].slot_bytes;
    if (GENC_UNLIKELY(slot_bytes >= ALTERED_MIN_BYTES) &&
        !altered_release((struct block){(uintptr_t)slot.block, slot_bytes, slot.word}, 0))
        return; /* likewise */
    tlab_free(class_index, slot);
    /* A program that only frees must still bring an open cycle to its end. */
    if (heap_is_marking())
        collect_poll(0);
    trim_poll(0);
}

/* The slot is cached already, so a cycle from here on leaves the flag on. */
GENC_INLINE void free_cached(void *pointer, slot_word *word)
{
    const struct unit *unit = unit_of((uintptr_t)pointer);
    size_t span = unit_index(unit->start);
    if (span_flag(span) != SPAN_YOUNG)
        span_set_flag(span, SPAN_YOUNG);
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

static GENC_NOINLINE void free_generally(void *pointer)
{
    struct block block;
    if (GENC_UNLIKELY(!owner_find_block(pointer, &block, true))) {
        owner_report_misuse(pointer, "free");
        return;
    }
    slot_word word = GENC_LOAD(*block.word);
    if (GENC_UNLIKELY(word_is_quarantined(word)))
        origins_note_life(block, word, true);
    if (GENC_UNLIKELY(handed_on_is_unreached(word)) && !heap_lock_depth)
        handed_on_note_owner(block);
    if (options.free == FREE_DEFER) {
        word_set_site(block.word, SITE_FREED);
    } else if (unit_of(block.start)->class_index != CLASS_LARGE) {
        word_set_site(block.word, SITE_CACHED);
        GENC_ORDER();
        alloc_free_cached(pointer, block.word);
    } else if (!heap_lock_depth) {
        if (!large_free(block.start))
            owner_report_misuse(pointer, "free");
        trim_poll(block.slot_bytes);
    }
}

void alloc_free_aged(void *pointer, slot_word *word)
{
    if (GENC_UNLIKELY(!owner_is_sole(GENC_LOAD(*word)))) {
        free_generally(pointer);
        return;
    }
    word_set_site(word, SITE_CACHED);
    GENC_ORDER();
    free_cached(pointer, word);
}

/* Under GENC_FREE=defer or an observer, every call comes this way. */
void alloc_free_slow(void *pointer)
{
    void (*observer)(void *) = GENC_LOAD(free_observer);
    if (observer)
        observer(pointer);
    uintptr_t address = (uintptr_t)pointer;
    slot_word *word;
    if (!heap_holds(address) || !unit_starts_slot(unit_of(address), address, &word) ||
        !owner_is_sole(GENC_LOAD(*word)))
        free_generally(pointer);
    else if (options.free == FREE_DEFER)
        word_set_site(word, SITE_FREED);
    else
        alloc_free_aged(pointer, word);
}
