#include "gc/collect/quarantine/quarantine.h"

#include "base/options.h"
#include "base/own.h"
#include "gc/heap/span.h"

enum {
    COHORTS = STATE_COHORT_MASK + 1,
    COHORTS_PER_BUDGET = 16, /* smaller losses share a cohort */
    ORIGINS = 256 * CLASS_COUNT,
    TRUST_MAX = 6,
    MANY_CLASSES = 3,
};

/* Threads that free lost blocks race with the collector, so sizes may drift, even below zero. */
struct origin {
    ptrdiff_t waiting_bytes, held_bytes;
    uint32_t first_loss_cycle, last_loss_cycle; /* 0 until it has lost a block */
    struct origin *next;                        /* of those that have */
    uint8_t trust;                              /* each step doubles its allowance */
    bool shows_life;
    bool convicted, pardoned;
};

static struct origin *origins, *losers;
static ptrdiff_t cohort_bytes[COHORTS];
static unsigned oldest, newest; /* count up for ever; a cohort's id is the remainder */
static unsigned expiring_count;
static uint32_t cycle;

/* What this cycle convicts by. */
static struct {
    bool is_sitting, desperate;
    size_t share_bytes; /* what the origins that are losing blocks may keep between them */
    uint32_t since_cycle;
} court;

static size_t at_least_zero(ptrdiff_t bytes)
{
    return bytes > 0 ? (size_t)bytes : 0;
}

static size_t origin_bytes(const struct origin *origin)
{
    return at_least_zero(origin->waiting_bytes) + at_least_zero(origin->held_bytes);
}

struct origin *quarantine_origin(unsigned site, unsigned class_index)
{
    return site >= SITE_MALLOC ? &origins[class_index * 256 + site % 256] : NULL;
}

bool quarantine_spares(const struct origin *origin)
{
    return origin && !origin->convicted;
}

void quarantine_add(struct origin *origin, unsigned cohort, size_t bytes)
{
    GENC_ADD(cohort_bytes[cohort], (ptrdiff_t)bytes);
    if (!origin)
        return;
    GENC_ADD(origin->waiting_bytes, (ptrdiff_t)bytes);
    if (__atomic_exchange_n(&origin->last_loss_cycle, cycle, __ATOMIC_RELAXED) == 0) {
        origin->first_loss_cycle = cycle;
        origin->next = __atomic_exchange_n(&losers, origin, __ATOMIC_RELAXED);
    }
}

void quarantine_remove(struct origin *origin, unsigned cohort, size_t bytes)
{
    GENC_ADD(cohort_bytes[cohort], -(ptrdiff_t)bytes);
    if (origin)
        GENC_ADD(origin->waiting_bytes, -(ptrdiff_t)bytes);
}

void quarantine_charge(struct origin *origin, size_t bytes)
{
    GENC_ADD(origin->held_bytes, (ptrdiff_t)bytes);
}

static struct origin *origin_of(struct block block, slot_word word)
{
    return quarantine_origin(word_site(word), unit_of(block.start)->class_index);
}

static void settle_entry(struct quarantine_tally *tally, size_t index)
{
    slot_word word = tally->entries[index].word;
    ptrdiff_t bytes = tally->entries[index].bytes;
    struct origin *origin = quarantine_origin(word_site(word), tally->entries[index].class_index);
    if (bytes > 0)
        quarantine_add(origin, word_state(word) & STATE_COHORT_MASK, (size_t)bytes);
    else if (bytes < 0)
        quarantine_remove(origin, word_state(word) & STATE_COHORT_MASK, (size_t)-bytes);
    tally->entries[index].bytes = 0;
}

void quarantine_settle(struct quarantine_tally *tally)
{
    for (size_t index = 0; index < GENC_COUNT(tally->entries); index++)
        if (tally->entries[index].bytes)
            settle_entry(tally, index);
}

static void tally_add(struct quarantine_tally *tally, slot_word word, unsigned class_index,
                      ptrdiff_t bytes)
{
    size_t index =
        (word_site(word) + 3 * word_state(word) + 5 * class_index) % GENC_COUNT(tally->entries);
    if (tally->entries[index].word != word || tally->entries[index].class_index != class_index) {
        settle_entry(tally, index);
        tally->entries[index].word = word;
        tally->entries[index].class_index = (uint8_t)class_index;
    }
    tally->entries[index].bytes += bytes;
}

void quarantine_note_marked(struct quarantine_tally *tally, struct block block, slot_word before,
                            unsigned state)
{
    unsigned class_index = unit_of(block.start)->class_index;
    struct span *span = &heap.spans[span_of(block.start)];
    if (state_is_lost(word_state(before)))
        tally_add(tally, before, class_index, -(ptrdiff_t)block.slot_bytes);
    if (state_is_lost(state))
        tally_add(tally, word_make(word_site(before), state), class_index,
                  (ptrdiff_t)block.slot_bytes);
    else if (!GENC_LOAD(span->has_old))
        GENC_STORE(span->has_old, true);
    if (state_is_held(state) && !GENC_LOAD(span->has_held))
        GENC_STORE(span->has_held, true);
}

void quarantine_note_life(struct block block, slot_word word, bool freed)
{
    struct origin *origin = origin_of(block, word);
    if (origin)
        GENC_STORE(origin->shows_life, true);
    if (freed && state_is_lost(word_state(word)))
        quarantine_remove(origin, word_state(word) & STATE_COHORT_MASK, block.slot_bytes);
    else if (freed && origin)
        quarantine_charge(origin, -block.slot_bytes);
}

void quarantine_totals(struct quarantine_totals *out)
{
    *out = (struct quarantine_totals){0};
    for (unsigned cohort = 0; cohort < COHORTS; cohort++)
        out->waiting_bytes += at_least_zero(cohort_bytes[cohort]);
    for (const struct origin *origin = losers; origin; origin = origin->next) {
        out->held_bytes += at_least_zero(origin->held_bytes);
        out->convicted_count += origin->convicted;
        if (!origin->convicted && origin->first_loss_cycle == cycle)
            out->first_loss_bytes += origin_bytes(origin);
    }
}

/* One loss may be a structure that was hidden all at once; a leak goes on. Leaks that die old show
 * only in full cycles, so the previous one of those counts as recent too. */
static bool is_losing(const struct origin *origin)
{
    return origin->last_loss_cycle >= court.since_cycle &&
           origin->first_loss_cycle != origin->last_loss_cycle;
}

/* A site that leaks blocks of many sizes, as strings are, would otherwise have each rarer size held
 * in turn. So once several of its classes are convicted, a neighbouring one that keeps losing
 * blocks and has shown no life goes with them. */
static bool convict_neighbours(void)
{
    uint8_t class_counts[256] = {0};
    for (const struct origin *origin = losers; origin; origin = origin->next)
        class_counts[(size_t)(origin - origins) % 256] += origin->convicted;
    bool found = false;
    for (struct origin *origin = losers; origin; origin = origin->next) {
        size_t index = (size_t)(origin - origins);
        if (origin->convicted || origin->trust || !is_losing(origin) ||
            class_counts[index % 256] < MANY_CLASSES)
            continue;
        /* Two classes each way, because those at powers of two are narrow. */
        for (size_t step = 256; step <= 2 * 256; step += 256)
            origin->convicted |= (index >= step && origins[index - step].convicted) ||
                                 (index + step < ORIGINS && origins[index + step].convicted);
        found |= origin->convicted;
    }
    return found;
}

void quarantine_convict(void)
{
    while (court.is_sitting) {
        struct origin *largest = NULL;
        size_t largest_weight = 0;
        size_t total_weight = 0;
        for (struct origin *origin = losers; origin; origin = origin->next) {
            if (origin->convicted || !(court.desperate || is_losing(origin)))
                continue;
            size_t weight = origin_bytes(origin) >> origin->trust;
            total_weight += weight;
            if (weight > largest_weight) {
                largest = origin;
                largest_weight = weight;
            }
        }
        if (total_weight <= court.share_bytes || !largest)
            return;
        largest->convicted = true;
    }
}

/* A sign of life lifts a conviction. So, once, does ceasing to lose blocks, if there is room to
 * hold the last ones: they may be a hidden structure from a site that also leaked. */
static void review(size_t room_bytes)
{
    for (struct origin *origin = losers; origin; origin = origin->next) {
        bool lost_lately = origin->last_loss_cycle + 1 >= cycle;
        if (__atomic_exchange_n(&origin->shows_life, false, __ATOMIC_RELAXED)) {
            origin->trust += origin->trust < TRUST_MAX;
            origin->convicted = false;
        } else if (origin->pardoned && !origin->trust && lost_lately) {
            origin->convicted = true;
        } else if (origin->convicted && !origin->pardoned && !lost_lately &&
                   origin_bytes(origin) <= room_bytes) {
            room_bytes -= origin_bytes(origin);
            origin->convicted = false;
            origin->pardoned = true;
        }
    }
}

static void choose_expiring(const struct quarantine_outlook *outlook,
                            struct quarantine_totals totals)
{
    static uint32_t last_full_cycle;
    size_t lost_bytes = totals.waiting_bytes + totals.held_bytes;
    court.is_sitting =
        lost_bytes > outlook->budget_bytes || totals.convicted_count || outlook->desperate;
    court.desperate = outlook->desperate;
    court.share_bytes = outlook->budget_bytes / 2;
    court.since_cycle = outlook->full ? last_full_cycle : cycle - 1;
    review(court.share_bytes - GENC_MIN(totals.held_bytes, court.share_bytes));
    if (court.is_sitting) {
        quarantine_convict();
        while (convict_neighbours())
            continue;
        /* Making room for this cycle's losses keeps the total near the budget. */
        lost_bytes += outlook->expected_bytes;
        /* A large first loss waits to see if more follows, because holding it means tracing it. */
        bool undecided = totals.first_loss_bytes > court.share_bytes / 4 && !outlook->desperate;
        while (oldest + expiring_count + undecided <= newest &&
               (lost_bytes > outlook->budget_bytes || outlook->desperate)) {
            size_t bytes = at_least_zero(cohort_bytes[(oldest + expiring_count++) % COHORTS]);
            lost_bytes -= GENC_MIN(bytes, lost_bytes);
        }
    }
    if (outlook->full)
        last_full_cycle = cycle;
}

bool quarantine_begin(const struct quarantine_outlook *outlook, struct quarantine_plan *plan)
{
    if (!origins)
        origins = own_map(ORIGINS * sizeof *origins);
    if (!origins)
        return false;
    struct quarantine_totals totals;
    quarantine_totals(&totals);
    cycle++;
    expiring_count = 0;
    court.is_sitting = false;
    if (options.reclaim == RECLAIM_CAUTIOUS)
        choose_expiring(outlook, totals);
    else if (options.reclaim == RECLAIM_EAGER)
        expiring_count = newest + 1 - oldest;

    /* This cycle's losses need a cohort that does not expire in it. */
    bool newest_is_full =
        at_least_zero(cohort_bytes[newest % COHORTS]) > outlook->budget_bytes / COHORTS_PER_BUDGET;
    bool has_spare_id = newest + 1 - oldest < COHORTS;
    if (!has_spare_id && oldest + expiring_count > newest)
        expiring_count--;
    if (has_spare_id && (oldest + expiring_count > newest || newest_is_full))
        cohort_bytes[++newest % COHORTS] = 0;

    *plan = (struct quarantine_plan){.new_cohort = newest % COHORTS};
    for (unsigned i = 0; i < expiring_count; i++)
        plan->expiring |= 1U << (oldest + i) % COHORTS;
    for (struct origin *origin = losers; origin; origin = origin->next) {
        plan->has_spared |= !origin->convicted && options.reclaim != RECLAIM_EAGER;
        /* A full cycle traces from the held blocks afresh. */
        if (outlook->full)
            origin->held_bytes = 0;
    }
    return true;
}

void quarantine_end(bool expired)
{
    for (; expired && expiring_count; expiring_count--)
        cohort_bytes[oldest++ % COHORTS] = 0;
}
