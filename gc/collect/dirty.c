#include "gc/collect/dirty.h"

#include "base/array.h"
#include "base/options.h"
#include "base/sys.h"
#include "gc/collect/mark/mark.h"
#include "gc/collect/policy/track.h"
#include "gc/collect/quarantine/search.h"
#include "gc/collect/verify.h"
#include "gc/heap/cards.h"
#include "gc/heap/span.h"
#include "scan/roots/tracker.h"

/* How much is done between looks at the clock. */
enum { PRECLEAN_UNITS = 4 * UNITS_PER_HUGE_PAGE };
#define PROTECT_RUN_BYTES (16 * MIB)
/* What is not protected within the time is left for the next cycle. */
#define PROTECT_NS NS_PER_MS

static struct ARRAY(struct range) written;
static struct track_trial trial;

static struct range unit_part(uintptr_t address, struct range pages)
{
    return range_overlap(pages, unit_range(unit_index(address), 1));
}

static void rescan(struct range pages)
{
    mark_rescan(pages);
    search_note_pages(pages);
}

static void note_written(struct range pages, void *context)
{
    const enum dirty_scan *scan = context;
    /* A range that is not noted merely stays unprotected. */
    ARRAY_PUSH(&written, pages);
    if (*scan == DIRTY_ALL_BLACK)
        rescan(pages);
    for (uintptr_t at = pages.start; *scan == DIRTY_OLD_BLOCKS && at < pages.end;) {
        struct range part = unit_part(at, pages);
        if (span_facts_at(at)->has_old)
            cards_set(part);
        at = part.end;
    }
}

/* Scanning sets again the cards that are still needed. */
static void push_cards(void)
{
    for (struct range pages = cards_take_run(heap_range().start); pages.end;
         pages = cards_take_run(pages.end)) {
        struct range run = {pages.start, pages.start};
        for (uintptr_t at = pages.start; at < pages.end; at = run.end) {
            run.end = unit_part(at, pages).end;
            if (span_facts_at(at)->has_old)
                continue;
            if (run.start < at)
                rescan((struct range){run.start, at});
            run.start = run.end;
        }
        if (run.start < run.end)
            rescan(run);
    }
}

void dirty_forget_cards(void)
{
    cards_clear_all();
}

void dirty_push(enum dirty_scan scan, bool tracked)
{
    ARRAY_CLEAR(&written);
    if (tracked)
        tracker_written(heap_range(), note_written, &scan);
    else
        note_written(heap_range(), &scan);
    if (scan == DIRTY_OLD_BLOCKS)
        push_cards();
}

static void note_protected(struct range pages, void *written_bytes)
{
    for (size_t unit = unit_index(pages.start); unit_address(unit) < pages.end; unit++)
        unit_heat(unit)->may_fault = true;
    if (options.verify)
        verify_note_protected(pages);
    if (written_bytes) {
        *(size_t *)written_bytes += range_bytes(pages);
        mark_rescan_now(pages);
        search_note_pages(pages);
    }
}

static bool huge_page_needs_preclean(size_t first, bool old_only)
{
    for (size_t unit = first; unit < first + UNITS_PER_HUGE_PAGE; unit++)
        if (old_only ? span_facts_at(unit_address(unit))->has_old : !unit_is_free(unit))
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
    struct track_run units = {unit_heat(first), count, 0, range_bytes(pages) == HUGE_PAGE_BYTES};
    for (size_t i = 0; i < count; i++)
        units.mostly_old |= (uint32_t)span_facts_at(unit_address(first + i))->has_many_old << i;
    uint32_t chosen = track_choose(&trial, &units, options.tracker == TRACKER_ALWAYS);
    FOR_EACH_BIT (bit, chosen) {
        struct range part = unit_part(unit_address(first + bit), pages);
        if (part.start != run->end) {
            flush(run);
            run->start = part.start;
        }
        run->end = part.end;
    }
}

void dirty_protect_quiet(void)
{
    uint64_t deadline_ns = sys_now_ns() + PROTECT_NS;
    ARRAY_EACH (pages, &written)
        for (size_t unit = unit_index(pages->start); unit_address(unit) < pages->end; unit++)
            track_note_written(&trial, unit_heat(unit));
    track_review(&trial);
    struct range *pages = written.items;
    struct range run = {0};
    for (size_t i = 0; i < written.count && sys_now_ns() < deadline_ns;) {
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
    return unit < heap_unit_count() && unit_heat(unit)->may_fault && unit_is_free(unit);
}

void dirty_unprotect_free(uint64_t deadline_ns)
{
    bool is_ready = false;
    for (size_t unit = 0; unit < heap_unit_count();) {
        size_t first = unit;
        while (faults_in_vain(unit) && unit - first < PROTECT_RUN_BYTES / UNIT_BYTES)
            unit_heat(unit++)->may_fault = false;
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
