#include "gc/collect/quarantine/quarantine.h"

#include "base/options.h"
#include "gc/collect/names/names.h"
#include "gc/collect/origins/convict.h"
#include "gc/heap/manual.h"

enum {
    COHORTS_PER_BUDGET = 16, /* smaller losses share a cohort */
    ALLOWANCE_SHARE = 2,     /* of the budget, for origins that keep losing but are not convicted */
    LARGE_LOSS_SHARE = 8,
};

static struct {
    unsigned oldest, newest; /* count up for ever; a cohort's id is the remainder */
    uint32_t cycle, last_full_cycle;
    struct quarantine_outlook outlook;
    struct convict_rule rule;
    bool may_convict;
    bool has_searched; /* in the last cycle */
    bool was_cancelled;
    struct quarantine_findings found; /* since the last full cycle */
} quarantine;

struct sums {
    size_t waiting_bytes, held_bytes;
    size_t convicted_bytes, convicted_held_bytes, keyed_bytes, unproven_bytes;
    size_t first_loss_bytes; /* of sites that had lost nothing before the last cycle */
    bool has_convicted;
};

static struct sums add_up(void)
{
    struct sums sums = {0};
    for (unsigned cohort = 0; cohort < COHORTS; cohort++)
        sums.waiting_bytes += cohort_bytes(cohort);
    FOR_EACH_ORIGIN (origin) {
        size_t bytes = origin_bytes(origin);
        size_t held_bytes = (size_t)GENC_MAX(origin->held_bytes, 0);
        sums.held_bytes += held_bytes;
        sums.has_convicted |= origin->is_convicted;
        if (origin->site->is_keyed) {
            sums.keyed_bytes += bytes;
        } else if (origin->is_convicted) {
            sums.convicted_bytes += bytes;
            sums.convicted_held_bytes += held_bytes;
        } else {
            sums.unproven_bytes += bytes;
            sums.first_loss_bytes += origin->first_loss_cycle == quarantine.cycle ? bytes : 0;
        }
    }
    return sums;
}

static size_t named_bytes(void)
{
    return quarantine.found.named_bytes + quarantine.found.passing_bytes;
}

void quarantine_totals(struct quarantine_totals *out)
{
    struct sums sums = add_up();
    size_t budget_bytes = quarantine.outlook.budget_bytes;
    const size_t *counts = quarantine.found.name_counts;
    enum name_encoding commonest = 0;
    for (enum name_encoding encoding = 0; encoding < NAME_ENCODINGS; encoding++)
        commonest = counts[encoding] > counts[commonest] ? encoding : commonest;
    if (sums.keyed_bytes > named_bytes())
        commonest = NAME_KEYED;
    *out = (struct quarantine_totals){
        .waiting_bytes = sums.waiting_bytes,
        .held_bytes = sums.held_bytes,
        .keyed_bytes = sums.keyed_bytes,
        .doubted_bytes = quarantine.found.doubted_bytes,
        .named_bytes = named_bytes() + sums.keyed_bytes,
        .named_by = named_bytes() + sums.keyed_bytes ? name_encoding_text(commonest) : NULL,
        .releasable_bytes = sums.convicted_held_bytes,
        .unproven_bytes = sums.unproven_bytes,
        .decision_is_pending = options.reclaim == RECLAIM_CAUTIOUS &&
                               (quarantine.was_cancelled ||
                                (sums.has_convicted ? sums.first_loss_bytes > budget_bytes / 2
                                                    : sums.waiting_bytes > budget_bytes * 3 / 4)),
    };
}

/* Making room for this cycle's losses keeps the total near the budget. */
static unsigned count_expiring(const struct sums *sums)
{
    const struct quarantine_outlook *outlook = &quarantine.outlook;
    size_t waiting_bytes = sums->waiting_bytes;
    /* A large first loss waits to see if more follows, because holding it means tracing it. That
     * saves little once much is held. */
    bool is_undecided =
        !outlook->desperate && sums->held_bytes / 2 <= outlook->budget_bytes &&
        sums->first_loss_bytes > GENC_MAX(outlook->budget_bytes / LARGE_LOSS_SHARE,
                                          sums->convicted_bytes - sums->convicted_held_bytes);
    unsigned count = 0;
    for (; quarantine.oldest + count + is_undecided <= quarantine.newest; count++) {
        /* Held leaks do not push out a few newer blocks, whose keyed names they would outnumber. */
        size_t held_bytes = sums->held_bytes;
        if (waiting_bytes < sums->convicted_held_bytes / LARGE_LOSS_SHARE)
            held_bytes -= sums->convicted_held_bytes;
        if (waiting_bytes + held_bytes + outlook->expected_bytes <= outlook->budget_bytes &&
            !outlook->desperate)
            break;
        waiting_bytes = size_minus(waiting_bytes, cohort_bytes(quarantine.oldest + count));
    }
    return count;
}

/* This cycle's losses need a cohort that does not expire in it. */
static void choose_cohorts(unsigned expiring_count, struct quarantine_plan *plan)
{
    bool all_expire = quarantine.oldest + expiring_count > quarantine.newest;
    bool is_full =
        cohort_bytes(quarantine.newest) > quarantine.outlook.budget_bytes / COHORTS_PER_BUDGET;
    if (quarantine.newest + 1 - quarantine.oldest >= COHORTS)
        expiring_count -= all_expire;
    else if (all_expire || is_full)
        cohort_reset(++quarantine.newest);
    plan->new_cohort = quarantine.newest % COHORTS;
    for (unsigned i = 0; i < expiring_count; i++)
        plan->expiring |= 1U << (quarantine.oldest + i) % COHORTS;
}

/* A search is due when something may be reclaimed. It also goes on while skipping one would only
 * make the next dearer, or would count named blocks as lost all over again. */
static bool search_is_due(const struct sums *sums, const struct quarantine_plan *plan)
{
    const struct quarantine_outlook *outlook = &quarantine.outlook;
    bool keeps_up = outlook->full ? outlook->minors_follow : quarantine.has_searched;
    bool may_expire = plan->expiring || (outlook->full && sums->convicted_held_bytes);
    return quarantine.found.named_bytes || quarantine.found.needs_exact || sums->keyed_bytes ||
           (sums->convicted_bytes && (may_expire || keeps_up));
}

static void plan_cautiously(const struct sums *sums, struct quarantine_plan *plan)
{
    const struct quarantine_outlook *outlook = &quarantine.outlook;
    /* Leaks that die old show only in full cycles, so the previous one of those is recent too. */
    quarantine.rule =
        (struct convict_rule){outlook->budget_bytes / ALLOWANCE_SHARE,
                              outlook->full ? quarantine.last_full_cycle : quarantine.cycle - 1};
    convict_review(origins_sites());
    bool is_over_budget = sums->waiting_bytes + sums->held_bytes > outlook->budget_bytes ||
                          sums->has_convicted || outlook->desperate;
    choose_cohorts(is_over_budget ? count_expiring(sums) : 0, plan);

    /* Older keyed names count only once their site is convicted, so that takes a whole search. */
    bool conviction_is_due = is_over_budget && convict_is_due(origins_sites(), &quarantine.rule);
    plan->searches = plan->may_reclaim = conviction_is_due || search_is_due(sums, plan);
    plan->searches_exactly = plan->searches && quarantine.found.needs_exact;
    plan->searches_whole = plan->searches && (outlook->full || !quarantine.has_searched ||
                                              conviction_is_due || plan->searches_exactly);
    quarantine.may_convict = is_over_budget && plan->searches_whole;
    if (is_over_budget && plan->searches == plan->searches_whole)
        plan->endless_bytes = quarantine.rule.allowance_bytes;
    /* Blocks that were lost unsearched may hold names of older losses. */
    plan->holding = plan->searches && !quarantine.has_searched && plan->expiring
                        ? ~(1U << plan->new_cohort)
                        : plan->expiring;
    plan->has_spared = origins_sites() != NULL;
}

void quarantine_begin(const struct quarantine_outlook *outlook, struct quarantine_plan *plan)
{
    struct sums sums = add_up();
    quarantine.cycle = origins_begin_cycle();
    quarantine.outlook = *outlook;
    quarantine.may_convict = quarantine.was_cancelled = false;
    *plan = (struct quarantine_plan){0};
    if (options.reclaim == RECLAIM_CAUTIOUS && !manual_malloc_is_on()) {
        plan_cautiously(&sums, plan);
    } else {
        plan->may_reclaim = options.reclaim == RECLAIM_EAGER && !manual_malloc_is_on();
        plan->has_spared = options.reclaim == RECLAIM_NEVER && sums.held_bytes;
        choose_cohorts(plan->may_reclaim ? quarantine.newest + 1 - quarantine.oldest : 0, plan);
    }
    if (!outlook->full)
        return;
    /* A full cycle traces from the held blocks afresh. */
    quarantine.last_full_cycle = quarantine.cycle;
    FOR_EACH_ORIGIN (origin)
        origin->held_bytes = 0;
}

void quarantine_convict(void)
{
    if (quarantine.may_convict)
        convict_leakers(origins_sites(), &quarantine.rule);
}

void quarantine_cancel(struct quarantine_plan *plan)
{
    plan->expiring = 0;
    plan->may_reclaim = false;
}

static void add_findings(const struct quarantine_plan *plan,
                         const struct quarantine_findings *findings)
{
    struct quarantine_findings *found = &quarantine.found;
    if (quarantine.outlook.full)
        *found = (struct quarantine_findings){0};
    found->named_bytes += findings->named_bytes;
    found->passing_bytes = findings->passing_bytes;
    found->doubted_bytes = findings->doubted_bytes;
    for (size_t encoding = 0; encoding < NAME_ENCODINGS; encoding++)
        found->name_counts[encoding] += findings->name_counts[encoding];
    found->needs_exact = findings->needs_exact;
    quarantine.was_cancelled = findings->needs_exact && !plan->may_reclaim;
}

void quarantine_end(const struct quarantine_plan *plan, const struct quarantine_findings *findings)
{
    quarantine.has_searched = findings && plan->searches;
    if (!findings)
        return;
    add_findings(plan, findings);
    for (int count = __builtin_popcount(plan->expiring); count > 0; count--)
        cohort_reset(quarantine.oldest++);
}
