#include "gc/collect/quarantine/handed_on.h"

#include "base/array.h"
#include "base/options.h"
#include "gc/collect/mark/mark.h"
#include "gc/collect/mark/pointer.h"
#include "gc/collect/state/collector_lock.h"
#include "gc/heap/altered.h"
#include "gc/heap/manual.h"
#include "gc/heap/pages.h"

#include <string.h>

/* Under the collector's lock. The first `seen_count` go when the open cycle ends. */
static struct ARRAY(uintptr_t) addresses;
static size_t seen_count;

size_t handed_on_final_end;

static void add(uintptr_t address)
{
    ARRAY_PUSH(&addresses, address);
}

void handed_on_note_owner(struct block owner)
{
    slot_word word = GENC_LOAD(*owner.word);
    if (options.reclaim != RECLAIM_CAUTIOUS || manual_malloc_is_on() ||
        word_site(word) < SITE_MALLOC ||
        (!word_is_quarantined(word) && unit_index(owner.start) >= GENC_LOAD(handed_on_final_end)) ||
        altered_is_possible(owner))
        return;
    const unsigned char *at = (const unsigned char *)owner.start + POINTER_WINDOW_BYTE;
    const unsigned char *end = at + owner.slot_bytes - (POINTER_BYTES - 1);
    at = memchr(at, pointer_window_byte(), (size_t)(end - at));
    if (!at)
        return;
    /* A stale pointer may lead to a span that another thread is making or deleting. */
    collect_lock();
    pages_lock();
    for (; (at = memchr(at, pointer_window_byte(), (size_t)(end - at))); at++) {
        uint64_t value;
        memcpy(&value, at - POINTER_WINDOW_BYTE, sizeof value);
        struct block targets[2];
        for (size_t i = pointer_targets(value, (uintptr_t)at, targets); i-- > 0;)
            if (targets[i].start != owner.start &&
                handed_on_is_unreached(GENC_LOAD(*targets[i].word)))
                add(targets[i].start);
    }
    pages_unlock();
    collect_unlock();
}

void handed_on_begin(bool full)
{
    seen_count = full ? addresses.count : 0;
    GENC_STORE(handed_on_final_end, 0);
}

void handed_on_mark(void)
{
    mark_view(&(struct view){(uintptr_t)addresses.items, (const void *)addresses.items,
                             addresses.count * sizeof(uintptr_t)});
}

void handed_on_end(void)
{
    GENC_STORE(handed_on_final_end, SIZE_MAX);
    ARRAY_SPLICE(&addresses, 0, seen_count, NULL, 0);
    if (!addresses.count)
        ARRAY_RELEASE(&addresses);
}
