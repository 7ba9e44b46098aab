#include "gc/collect/sweep.h"

#include "base/options.h"
#include "base/sys.h"
#include "gc/collect/client.h"
#include "gc/collect/colour.h"
#include "gc/heap/arena.h"
#include "gc/heap/large.h"
#include "gc/heap/pages.h"
#include "gc/heap/span.h"
#include "scan/mappings.h"

#include <string.h>
#include <sys/mman.h>

enum { POISON = 0xdb, SPANS_PER_CLOCK_READ = 32 };

enum fate { FATE_FREE, FATE_YOUNG, FATE_OLD, FATE_TENURE, FATE_WAIT, FATE_LOSE, FATE_RECLAIM };

static struct sweep_plan plan;
static struct sweep_totals totals;
static size_t next_unit;

/* What one span turns out to hold. */
struct survey {
    const struct unit *unit;
    bool stopped;
    bool has_young, has_held, has_malloc;
    size_t old_count, freed_count;
    uint32_t cohorts;
    /* The latest word's fate, and how many slots have met it. */
    slot_word word;
    enum fate fate;
    size_t count;
};

static enum fate fate_of(const struct survey *survey, slot_word word)
{
    unsigned site = word_site(word);
    unsigned state = word_state(word);
    if (site == SITE_FREE)
        return FATE_FREE;
    if (site == SITE_CACHED || (state_is_new(state) && !survey->stopped))
        return FATE_YOUNG;
    if (colour_is_black(state)) {
        if (!state_is_young(state))
            return FATE_OLD;
        bool large = survey->stopped && survey->unit->slot_bytes > options.large_bytes;
        return large ? FATE_TENURE : FATE_YOUNG;
    }
    if (state_is_lost(state))
        return plan.quarantine.expiring >> (state & STATE_COHORT_MASK) & 1 ? FATE_RECLAIM
                                                                           : FATE_WAIT;
    if (options.reclaim == RECLAIM_NEVER && site != SITE_FREED)
        return FATE_LOSE;
    if (site < SITE_MALLOC)
        return FATE_RECLAIM;
    /* A held block that is white has had its origin convicted. */
    bool done_waiting = options.reclaim == RECLAIM_EAGER || state_is_held(state);
    return done_waiting && !plan.keeps_malloc ? FATE_RECLAIM : FATE_LOSE;
}

static void settle(struct survey *survey)
{
    size_t count = survey->count;
    survey->count = 0;
    if (!count || survey->fate == FATE_FREE)
        return;
    unsigned site = word_site(survey->word);
    unsigned state = word_state(survey->word);
    size_t bytes = count * survey->unit->slot_bytes;
    struct origin *origin = quarantine_origin(site, survey->unit->class_index);
    survey->has_malloc |= origin && survey->fate != FATE_RECLAIM;
    switch (survey->fate) {
    case FATE_FREE:
    case FATE_YOUNG:
        survey->has_young = true;
        break;
    case FATE_OLD:
    case FATE_TENURE:
        totals.tenured_bytes += survey->fate == FATE_TENURE ? bytes : 0;
        survey->old_count += count;
        survey->has_held |= state_is_held(state);
        break;
    case FATE_WAIT:
        survey->cohorts |= 1U << (state & STATE_COHORT_MASK);
        break;
    case FATE_LOSE:
        survey->cohorts |= 1U << plan.quarantine.new_cohort;
        quarantine_add(origin, plan.quarantine.new_cohort, bytes);
        totals.dead_bytes += bytes;
        break;
    case FATE_RECLAIM:
        if (state_is_lost(state))
            quarantine_remove(origin, state & STATE_COHORT_MASK, bytes);
        else
            totals.dead_bytes += bytes;
        survey->freed_count += count;
        totals.reclaimed_bytes += bytes;
        if (origin && !options.verify && !heap.zeroes_reused)
            heap.zeroes_reused = true;
        break;
    }
}

/* The program may have protected or remapped pages of a block that it then lost. */
static void restore_pages(struct block block)
{
    uintptr_t start = align_up(block.start, PAGE_BYTES);
    uintptr_t end = align_down(block.start + block.slot_bytes, PAGE_BYTES);
    mappings_forget(); /* It would protect these pages again later. */
    if (start < end)
        sys_call(SYS_mmap, start, end - start, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

static bool needs_care(const struct survey *survey)
{
    return word_state(survey->word) & STATE_WATCHED || options.verify ||
           (plan.heap_is_altered && survey->unit->slot_bytes >= PAGE_BYTES);
}

static void reclaim_with_care(struct block block, slot_word word)
{
    if (word_state(word) & STATE_WATCHED)
        client_released(block, RELEASE_RECLAIMED);
    if (plan.heap_is_altered)
        restore_pages(block);
    if (options.verify)
        memset((void *)block.start, POISON, GENC_MIN(block.slot_bytes, 16 * MIB));
}

/* Returns how many slots changed. While the program runs it may free a block that it had hidden,
 * and then that wins. */
GENC_INLINE size_t rewrite(const struct survey *survey, slot_word *group, uint32_t alike,
                           slot_word word)
{
    if (survey->stopped && alike == UINT32_MAX) {
        for (size_t i = 0; i < WORD_GROUP; i++)
            group[i] = word;
        return WORD_GROUP;
    }
    size_t count = 0;
    FOR_EACH_BIT (bit, alike) {
        slot_word expected = survey->word;
        if (survey->stopped)
            group[bit] = word;
        count += survey->stopped || __atomic_compare_exchange_n(&group[bit], &expected, word, false,
                                                                __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    }
    return count;
}

GENC_INLINE void apply(struct survey *survey, size_t base, uint32_t alike)
{
    slot_word *group = survey->unit->words + base;
    if (survey->fate == FATE_RECLAIM) {
        if (GENC_UNLIKELY(needs_care(survey))) {
            FOR_EACH_BIT (bit, alike)
                reclaim_with_care(unit_block(survey->unit, base + bit), survey->word);
        }
        survey->count += rewrite(survey, group, alike, SITE_FREE);
    } else if (survey->fate == FATE_LOSE || survey->fate == FATE_TENURE) {
        unsigned state = survey->fate == FATE_LOSE ? STATE_LOST | plan.quarantine.new_cohort
                                                   : colour_old_state();
        state |= word_state(survey->word) & STATE_WATCHED;
        survey->count += rewrite(survey, group, alike, word_make(word_site(survey->word), state));
    } else {
        survey->count += alike == UINT32_MAX ? WORD_GROUP : (size_t)__builtin_popcount(alike);
    }
}

/* Returns how many slots it freed. */
static size_t sweep_words(size_t index, bool stopped)
{
    struct survey survey = {.unit = &heap.units[index], .stopped = stopped};
    size_t slot_count = span_slot_count(index);
    for (size_t base = 0; base < slot_count; base += WORD_GROUP) {
        for (uint32_t rest = group_slots(base, slot_count); rest;) {
            slot_word word;
            uint32_t alike = group_take_alike(survey.unit->words + base, &rest, &word);
            if (word != survey.word) {
                settle(&survey);
                survey.word = word;
                survey.fate = fate_of(&survey, word);
            }
            apply(&survey, base, alike);
        }
    }
    settle(&survey);

    struct span *span = &heap.spans[index];
    span->has_old = survey.old_count > 0;
    span->has_many_old = survey.old_count * 4 > slot_count;
    span->has_held = survey.has_held;
    span->has_malloc = survey.has_malloc;
    span->cohorts = survey.cohorts;
    uint8_t flag = survey.has_young ? SPAN_YOUNG : survey.cohorts ? SPAN_WAITING : SPAN_QUIET;
    uint8_t expected = stopped ? heap.span_flags[index] : SPAN_QUIET;
    __atomic_compare_exchange_n(&heap.span_flags[index], &expected, flag, false, __ATOMIC_RELAXED,
                                __ATOMIC_RELAXED);
    return survey.freed_count;
}

static void sweep_span(size_t span, bool stopped)
{
    if (arena_lock_span(span)) {
        arena_unlock_span(span, sweep_words(span, stopped));
        return;
    }
    pages_lock();
    const struct unit *unit = &heap.units[span];
    if (unit->start == unit_address(span) && unit->class_index == CLASS_LARGE &&
        sweep_words(span, stopped))
        large_delete(span);
    pages_unlock();
}

void sweep_flagged(const struct sweep_plan *new_plan)
{
    plan = *new_plan;
    totals = (struct sweep_totals){0};
    next_unit = plan.full ? 1 : SIZE_MAX;
    for (size_t span = span_next_flagged(0); span; span = span_next_flagged(span + 1)) {
        /* A block that is revived turns old, so a waiting span has no colour to go stale. */
        bool unchanged = heap.span_flags[span] == SPAN_WAITING && !plan.full &&
                         !(heap.spans[span].cohorts & plan.quarantine.expiring);
        if (!unchanged)
            sweep_span(span, true);
    }
}

bool sweep_rest(uint64_t deadline_ns)
{
    bool stopped = heap_is_locked_here();
    for (unsigned count = 1; next_unit < heap_unit_count(); next_unit++) {
        bool swept = stopped && heap.span_flags[next_unit] != SPAN_QUIET;
        if (swept || GENC_LOAD(heap.units[next_unit].start) != unit_address(next_unit))
            continue;
        if (count++ % SPANS_PER_CLOCK_READ == 0 && sys_now_ns() >= deadline_ns)
            return false;
        sweep_span(next_unit, stopped);
    }
    return true;
}

const struct sweep_totals *sweep_totals(void)
{
    return &totals;
}

void sweep_keep_all(void)
{
    colour_select(COLOUR_HELD);
    pages_lock();
    FOR_EACH_SPAN (span) {
        slot_word *words = heap.units[span].words;
        for (size_t slot = span_slot_count(span); slot-- > 0;) {
            unsigned state = word_load_state(&words[slot]);
            if (!state_is_new(state) && !state_is_lost(state))
                word_set_state(&words[slot], colour_next[state]);
        }
        heap.spans[span].has_old = true;
        heap.spans[span].cohorts = UINT32_MAX;
        GENC_STORE(heap.span_flags[span], SPAN_YOUNG);
    }
    /* These blocks were not scanned, so the next minor cycle must. */
    memset(heap.cards, 1, heap.bytes >> PAGE_SHIFT);
    pages_unlock();
}
