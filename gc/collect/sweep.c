#include "gc/collect/sweep.h"

#include "base/options.h"
#include "base/sys.h"
#include "gc/collect/log/counters.h"
#include "gc/collect/mark/colour.h"
#include "gc/collect/state/client.h"
#include "gc/heap/altered.h"
#include "gc/heap/arena.h"
#include "gc/heap/cards.h"
#include "gc/heap/census.h"
#include "gc/heap/large.h"
#include "gc/heap/manual.h"
#include "gc/heap/pages.h"
#include "gc/heap/span.h"
#include "gc/heap/stale.h"
#include "scan/os/mappings.h"
#include "scan/stop/world.h"

#include <string.h>

enum { POISON = 0xdb, SPANS_PER_CLOCK_READ = 8 };
#define POISON_MAX_BYTES (16 * MIB)

enum fate { FATE_FREE, FATE_YOUNG, FATE_OLD, FATE_TENURE, FATE_WAIT, FATE_LOSE, FATE_RECLAIM };

static struct sweep_plan plan;
static struct sweep_totals totals;
static size_t next_unit;

/* What one span turns out to hold. */
struct survey {
    const struct unit *unit;
    bool new_is_dead; /* this is the stop that completed marking */
    bool has_young, has_held, has_malloc;
    size_t old_count, freed_count;
    uint32_t cohorts;
};

static enum fate fate_of(const struct survey *survey, slot_word word)
{
    unsigned site = word_site(word);
    unsigned state = word_state(word);
    if (site == SITE_FREE)
        return FATE_FREE;
    if (site == SITE_CACHED || (state_is_new(state) && !survey->new_is_dead))
        return FATE_YOUNG;
    if (colour_is_black(state)) {
        if (!state_is_young(state))
            return FATE_OLD;
        bool large = survey->unit->slot_bytes > options.large_bytes && !state_is_doubted(state);
        return large ? FATE_TENURE : FATE_YOUNG;
    }
    if (state_is_lost(state))
        return plan.quarantine.expiring >> (state & STATE_COHORT_MASK) & 1 &&
                       (site < SITE_MALLOC || plan.quarantine.may_reclaim)
                   ? FATE_RECLAIM
                   : FATE_WAIT;
    if (site_is_manual(site))
        return FATE_TENURE;
    if (options.reclaim == RECLAIM_NEVER && site != SITE_FREED)
        return FATE_LOSE;
    if (site < SITE_MALLOC)
        return FATE_RECLAIM;
    /* A held block that is white has had its origin convicted. */
    bool done_waiting = options.reclaim == RECLAIM_EAGER || state_is_held(state);
    return done_waiting && plan.quarantine.may_reclaim ? FATE_RECLAIM : FATE_LOSE;
}

static void account(struct survey *survey, slot_word word, enum fate fate, size_t count)
{
    if (!count)
        return;
    unsigned site = word_site(word);
    unsigned state = word_state(word);
    size_t bytes = count * survey->unit->slot_bytes;
    struct origin *origin = fate == FATE_LOSE || fate == FATE_RECLAIM
                                ? origin_get(site, survey->unit->class_index)
                                : NULL;
    survey->has_malloc |= site >= SITE_MALLOC && fate != FATE_RECLAIM;
    switch (fate) {
    case FATE_FREE:
        break;
    case FATE_YOUNG:
        survey->has_young = true;
        break;
    case FATE_OLD:
    case FATE_TENURE:
        totals.tenured_bytes += fate == FATE_TENURE && colour_is_black(state) ? bytes : 0;
        survey->old_count += count;
        survey->has_held |= state_is_held(state);
        break;
    case FATE_WAIT:
        survey->cohorts |= 1U << (state & STATE_COHORT_MASK);
        break;
    case FATE_LOSE:
        survey->cohorts |= 1U << plan.quarantine.new_cohort;
        origin_add_waiting(origin, plan.quarantine.new_cohort, bytes);
        totals.dead_bytes += bytes;
        break;
    case FATE_RECLAIM:
        if (state_is_lost(state))
            origin_remove_waiting(origin, state & STATE_COHORT_MASK, bytes);
        else
            totals.dead_bytes += bytes;
        survey->freed_count += count;
        totals.reclaimed_bytes += bytes;
        if (!origin)
            break;
        origin->reclaimed_bytes += bytes;
        origin->reclaimed_count += count;
        if (!options.verify)
            stale_note_reclaimed();
        break;
    }
}

/* The program may have protected or remapped pages of a block that it then lost. */
static bool restore_pages(struct block block)
{
    mappings_forget(); /* It would protect these pages again later. */
    return altered_restore((struct range){block.start, block.start + block.slot_bytes});
}

static bool prepare_reuse(struct block block, slot_word word)
{
    if (word_state(word) & STATE_WATCHED)
        client_released(block, RELEASE_RECLAIMED);
    if (client_hears_malloc && word_site(word) >= SITE_MALLOC)
        client_reclaimed_malloc(block);
    if (plan.heap_is_altered && !restore_pages(block))
        return false;
    if (options.verify)
        memset((void *)block.start, POISON, GENC_MIN(block.slot_bytes, POISON_MAX_BYTES));
    return true;
}

struct change {
    slot_word from, to;
    size_t count;
};

/* While the program runs it may free a block that it had hidden, and then that wins. */
static void change_one(struct block block, void *context)
{
    struct change *change = context;
    slot_word expected = change->from;
    /* A slot that cannot be reused stays cached for good. */
    slot_word to =
        change->to != SITE_FREE || prepare_reuse(block, change->from) ? change->to : SITE_CACHED;
    change->count += __atomic_compare_exchange_n(block.word, &expected, to, false, __ATOMIC_RELAXED,
                                                 __ATOMIC_RELAXED) &&
                     to == change->to;
}

/* Returns how many slots met the fate. */
static size_t apply(struct census *census, enum fate fate, bool stopped)
{
    if (fate != FATE_RECLAIM && fate != FATE_LOSE && fate != FATE_TENURE)
        return census_count(census);
    struct change change = {.from = census->word, .to = SITE_FREE};
    unsigned watched = word_state(change.from) & STATE_WATCHED;
    unsigned state =
        fate == FATE_LOSE ? STATE_LOST | plan.quarantine.new_cohort : colour_old_state();
    if (fate != FATE_RECLAIM)
        change.to = word_make(word_site(change.from), state | watched);
    bool needs_care = (watched && client_hears_reclaimed) || options.verify ||
                      client_hears_malloc ||
                      (plan.heap_is_altered && census->unit->slot_bytes >= PAGE_BYTES);
    if (stopped && !(fate == FATE_RECLAIM && needs_care))
        return census_replace(census, change.to);
    census_visit(census, change_one, &change);
    return change.count;
}

/* Returns how many slots it freed. */
static size_t sweep_words(size_t index, bool new_is_dead)
{
    bool stopped = world_is_stopped();
    struct survey survey = {.unit = span_unit(index), .new_is_dead = new_is_dead};
    struct census census;
    census_open(&census, index);
    while (census_next(&census)) {
        enum fate fate = fate_of(&survey, census.word);
        account(&survey, census.word, fate, apply(&census, fate, stopped));
    }

    struct span_facts *span = span_facts(index);
    span->has_old = survey.old_count > 0;
    span->has_many_old = survey.old_count * 4 > census.slot_count;
    span->has_held = survey.has_held;
    span->has_malloc = survey.has_malloc;
    span->cohorts = survey.cohorts;
    uint8_t flag = survey.has_young ? SPAN_YOUNG : survey.cohorts ? SPAN_WAITING : SPAN_QUIET;
    /* A running thread may be caching a slot, so the young flag comes off only in a stop. */
    uint8_t expected = (uint8_t)span_flag(index);
    if (stopped || expected != SPAN_YOUNG)
        span_replace_flag(index, expected, flag);
    return survey.freed_count;
}

static void sweep_span(size_t span, bool new_is_dead)
{
    if (arena_lock_span(span)) {
        arena_unlock_span(span, sweep_words(span, new_is_dead));
        return;
    }
    pages_lock();
    const struct unit *unit = span_unit(span);
    if (unit->start == unit_address(span) && unit->class_index == CLASS_LARGE &&
        sweep_words(span, new_is_dead))
        large_delete(span);
    pages_unlock();
}

static void whiten_new_blocks(size_t span)
{
    bool has_cached = false;
    struct census census;
    census_open(&census, span);
    while (census_next(&census)) {
        unsigned state = word_state(census.word);
        has_cached |= word_site(census.word) == SITE_CACHED;
        if (word_is_block(census.word) && state_is_new(state))
            census_replace(&census,
                           word_make(word_site(census.word), state | colour_white_young_state()));
        else
            census_count(&census);
    }
    span_facts(span)->has_old = true; /* or a search would pass over the blocks that get marked */
    if (!has_cached)
        span_set_flag(span, SPAN_WAITING);
}

bool sweep_prepare(size_t *unit, uint64_t deadline_ns)
{
    for (unsigned count = 1; (*unit = span_next_flagged(*unit)); ++*unit) {
        if (count++ % SPANS_PER_CLOCK_READ == 0 && sys_now_ns() >= deadline_ns)
            return false;
        if (span_flag(*unit) == SPAN_YOUNG)
            whiten_new_blocks(*unit);
    }
    return true;
}

void sweep_begin(const struct sweep_plan *new_plan)
{
    stale_note_cycle();
    plan = *new_plan;
    totals = (struct sweep_totals){0};
    next_unit = 1;
}

void sweep_young(void)
{
    for (size_t span = span_next_flagged(0); span; span = span_next_flagged(span + 1)) {
        if (span_flag(span) != SPAN_YOUNG)
            continue;
        span_facts(span)->is_swept = plan.full;
        sweep_span(span, true);
    }
}

/* A block that is revived turns old, so in a minor cycle only expiry changes a waiting span. */
static bool is_due(size_t unit)
{
    struct span_facts *span = span_facts(unit);
    if (!plan.full)
        return GENC_LOAD(span->cohorts) & plan.quarantine.expiring;
    return span_exists(unit) && !__atomic_exchange_n(&span->is_swept, false, __ATOMIC_RELAXED);
}

bool sweep_rest(uint64_t deadline_ns)
{
    for (unsigned count = 1; next_unit < heap_unit_count(); next_unit++) {
        if (!plan.full && !(next_unit = span_next_flagged(next_unit)))
            break;
        if (!is_due(next_unit))
            continue;
        sweep_span(next_unit, false);
        if (count++ % SPANS_PER_CLOCK_READ == 0 && sys_now_ns() >= deadline_ns) {
            next_unit++;
            return false;
        }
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
        slot_word *words = span_unit(span)->words;
        for (size_t slot = span_slot_count(span); slot-- > 0;) {
            unsigned state = word_load_state(&words[slot]);
            if (!state_is_new(state) && !state_is_lost(state))
                word_set_state(&words[slot], colour_next[state]);
        }
        span_facts(span)->has_old = true;
        span_facts(span)->cohorts = UINT32_MAX;
        span_set_flag(span, SPAN_YOUNG);
    }
    /* These blocks were not scanned, so the next minor cycle must. */
    cards_set(heap_range());
    pages_unlock();
}
