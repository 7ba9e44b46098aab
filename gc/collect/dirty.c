#include "gc/collect/dirty.h"

#include "base/options.h"
#include "base/own.h"
#include "base/sys.h"
#include "gc/collect/mark/mark.h"
#include "gc/collect/verify.h"
#include "gc/heap/span.h"
#include "scan/roots/tracker.h"

#include <string.h>

enum {
    PRECLEAN_UNITS = 4 * UNITS_PER_HUGE_PAGE,
    PAID_CYCLES = 4, /* protection that lasts this long has paid for its fault */
    TRIAL_UNITS = 2 * UNITS_PER_HUGE_PAGE,
    HEAT_MAX = 7,     /* a unit waits 2^level cycles */
    MIXED_CYCLES = 4, /* before a huge page is split to protect a part of it */
};
/* What is not protected within the time is left for the next cycle. */
#define PROTECT_NS NS_PER_MS
#define PROTECT_RUN_BYTES (16 * MIB)

static struct own_buffer written;
static size_t written_count;
static uint8_t cycle;

/* Protection starts with a sample, and spreads for as long as most of it lasts. */
static struct {
    size_t allowed_units, protected_units, wasted_units;
} trial = {.allowed_units = TRIAL_UNITS};

static struct range whole_heap(void)
{
    return unit_range(0, heap_unit_count());
}

static void set_cards(struct range pages)
{
    memset(heap.cards + ((pages.start - heap.start) >> PAGE_SHIFT), 1,
           range_bytes(pages) >> PAGE_SHIFT);
}

static struct range unit_part(uintptr_t address, struct range pages)
{
    return range_overlap(pages, unit_range(unit_index(address), 1));
}

static const struct span *span_at(uintptr_t address)
{
    return unit_of(address)->start ? &heap.spans[span_of(address)] : &heap.spans[0];
}

static void note_written(struct range pages, void *context)
{
    const enum dirty_scan *scan = context;
    /* A range that is not noted merely stays unprotected. */
    if (own_reserve(&written, (written_count + 1) * sizeof pages))
        ((struct range *)written.data)[written_count++] = pages;
    if (*scan == DIRTY_ALL_BLACK)
        mark_rescan(pages);
    for (uintptr_t at = pages.start; *scan == DIRTY_OLD_BLOCKS && at < pages.end;) {
        struct range part = unit_part(at, pages);
        if (span_at(at)->has_old)
            set_cards(part);
        at = part.end;
    }
}

/* Scanning sets again the cards that are still needed. */
static void push_cards(void)
{
    uint8_t *end = heap.cards + (heap.bytes >> PAGE_SHIFT);
    for (uint8_t *card = heap.cards; (card = memchr(card, 1, (size_t)(end - card)));) {
        uint8_t *clear = memchr(card, 0, (size_t)(end - card));
        size_t count = (size_t)((clear ? clear : end) - card);
        uintptr_t start = heap.start + ((size_t)(card - heap.cards) << PAGE_SHIFT);
        memset(card, 0, count);
        card += count;
        struct range pages = {start, start + (count << PAGE_SHIFT)};
        struct range run = {start, start};
        for (uintptr_t at = start; at < pages.end; at = run.end) {
            run.end = unit_part(at, pages).end;
            if (span_at(at)->has_old)
                continue;
            if (run.start < at)
                mark_rescan((struct range){run.start, at});
            run.start = run.end;
        }
        if (run.start < run.end)
            mark_rescan(run);
    }
}

void dirty_forget_cards(void)
{
    memset(heap.cards, 0, heap.bytes >> PAGE_SHIFT);
}

void dirty_push(enum dirty_scan scan, bool tracked)
{
    written_count = 0;
    if (tracked)
        tracker_written(whole_heap(), note_written, &scan);
    else
        note_written(whole_heap(), &scan);
    if (scan == DIRTY_OLD_BLOCKS)
        push_cards();
}

static void note_protected(struct range pages, void *written_bytes)
{
    for (size_t unit = unit_index(pages.start); unit_address(unit) < pages.end; unit++)
        heap.unit_heat[unit].may_fault = true;
    if (options.verify)
        verify_note_protected(pages);
    if (written_bytes) {
        *(size_t *)written_bytes += range_bytes(pages);
        mark_rescan_now(pages);
    }
}

static bool huge_page_needs_preclean(size_t first, bool old_only)
{
    for (size_t unit = first; unit < first + UNITS_PER_HUGE_PAGE; unit++)
        if (old_only ? span_at(unit_address(unit))->has_old : !heap.unit_is_free[unit])
            return true;
    return false;
}

bool dirty_preclean(bool old_only, size_t *unit, size_t *written_bytes, uint64_t deadline_ns)
{
    while (*unit < heap_unit_count()) {
        size_t first = *unit;
        size_t limit = GENC_MIN(first + PRECLEAN_UNITS, heap_unit_count());
        while (*unit < limit && huge_page_needs_preclean(*unit, old_only))
            *unit += UNITS_PER_HUGE_PAGE;
        if (*unit == first) {
            *unit += UNITS_PER_HUGE_PAGE;
            continue;
        }
        tracker_protect(unit_range(first, *unit - first), note_protected, written_bytes);
        if (sys_now_ns() >= deadline_ns)
            return false;
    }
    return true;
}

static void note_unit_written(size_t unit)
{
    struct unit_heat *heat = &heap.unit_heat[unit];
    if (!heat->is_protected)
        return;
    uint8_t age = cycle - heat->since_cycle;
    trial.wasted_units += age == 1;
    heat->level = age >= PAID_CYCLES ? 0 : GENC_MIN(heat->level + 2, HEAT_MAX);
    heat->is_protected = false;
    heat->since_cycle = cycle;
}

static bool is_worth_protecting(size_t unit)
{
    const struct unit_heat *heat = &heap.unit_heat[unit];
    bool rested = !heat->level || (uint8_t)(cycle - heat->since_cycle) >= 1U << heat->level;
    return span_at(unit_address(unit))->has_many_old &&
           (rested || heat->is_protected || options.tracker == TRACKER_ALWAYS);
}

static void flush(struct range *run)
{
    if (range_bytes(*run))
        tracker_protect(*run, note_protected, NULL);
    *run = (struct range){0};
}

/* `pages` lies in one huge page. Adjacent parts gather in `run`, to save system calls. */
static void protect_in_huge_page(struct range pages, struct range *run)
{
    size_t first = unit_index(pages.start);
    size_t count = unit_index(pages.end - 1) + 1 - first;
    uint32_t worthy = 0;
    for (size_t i = 0; i < count; i++)
        worthy |= (uint32_t)is_worth_protecting(first + i) << i;
    /* A huge page that is still filling with old blocks is given time to be protected whole. */
    uint8_t *mixed_cycles = &heap.unit_heat[first].mixed_cycles;
    if (range_bytes(pages) == HUGE_PAGE_BYTES && options.tracker != TRACKER_ALWAYS) {
        bool mixed = worthy && worthy != UINT32_MAX;
        *mixed_cycles = mixed ? *mixed_cycles + 1 : 0;
        if (mixed && *mixed_cycles < MIXED_CYCLES)
            return;
    }
    if (trial.protected_units >= trial.allowed_units && options.tracker != TRACKER_ALWAYS)
        return;
    trial.protected_units += (size_t)__builtin_popcount(worthy);
    FOR_EACH_BIT (bit, worthy) {
        struct range part = unit_part(unit_address(first + bit), pages);
        if (part.start != run->end) {
            flush(run);
            run->start = part.start;
        }
        run->end = part.end;
        heap.unit_heat[first + bit].is_protected = true;
        heap.unit_heat[first + bit].since_cycle = cycle;
    }
}

void dirty_protect_quiet(void)
{
    uint64_t deadline_ns = sys_now_ns() + PROTECT_NS;
    struct range *pages = written.data;
    struct range run = {0};
    size_t tried_units = trial.protected_units;
    trial.protected_units = trial.wasted_units = 0;
    cycle++;
    for (size_t i = 0; i < written_count; i++)
        for (size_t unit = unit_index(pages[i].start); unit_address(unit) < pages[i].end; unit++)
            note_unit_written(unit);
    if (trial.wasted_units * 2 > tried_units)
        trial.allowed_units = TRIAL_UNITS;
    else if (tried_units >= trial.allowed_units)
        trial.allowed_units = 16 * tried_units;
    for (size_t i = 0; i < written_count && sys_now_ns() < deadline_ns;) {
        uintptr_t end = GENC_MIN(align_up(pages[i].start + 1, HUGE_PAGE_BYTES), pages[i].end);
        protect_in_huge_page((struct range){pages[i].start, end}, &run);
        if (range_bytes(run) >= PROTECT_RUN_BYTES)
            flush(&run);
        pages[i].start = end;
        i += end == pages[i].end;
    }
    flush(&run);
}

/* The pages lock is not needed: to unprotect a unit that has just been taken is merely a waste. */
static bool faults_in_vain(size_t unit)
{
    return unit < heap_unit_count() && heap.unit_heat[unit].may_fault &&
           GENC_LOAD(heap.unit_is_free[unit]);
}

void dirty_unprotect_free(uint64_t deadline_ns)
{
    bool is_ready = false;
    for (size_t unit = 0; unit < heap_unit_count();) {
        size_t first = unit;
        while (faults_in_vain(unit) && unit - first < PROTECT_RUN_BYTES / UNIT_BYTES)
            heap.unit_heat[unit++].may_fault = false;
        if (unit == first) {
            unit++;
            continue;
        }
        is_ready = is_ready || tracker_ready();
        if (!is_ready)
            return;
        tracker_unprotect(unit_range(first, unit - first));
        if (sys_now_ns() >= deadline_ns)
            return;
    }
}
