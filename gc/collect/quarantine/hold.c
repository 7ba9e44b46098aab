#include "gc/collect/quarantine/hold.h"

#include "base/sys.h"
#include "gc/collect/quarantine/endless.h"
#include "gc/heap/census.h"
#include "gc/heap/span.h"

/* A small origin may turn out to keep a great deal, and then stops being spared. */
#define REVIEW_BYTES (256 * KIB)

static struct {
    uint32_t cohorts;
    size_t endless_bytes;
    bool full, under_way, done;
    size_t span;            /* where to go on */
    struct origin *charged; /* for what is on the mark stack */
    size_t scanned_bytes;   /* when it was last charged */
    size_t review_bytes;
    bool has_spared[CLASS_COUNT]; /* origins, as holding began */
} hold;

void hold_begin(const struct quarantine_plan *plan, bool full)
{
    hold.cohorts = plan->holding;
    hold.endless_bytes = plan->endless_bytes;
    hold.full = full;
    hold.under_way = false;
    hold.done = !plan->has_spared;
    hold.span = hold.review_bytes = 0;
    hold.charged = NULL;
}

bool hold_is_under_way(void)
{
    return hold.under_way;
}

static bool is_among(unsigned state, uint32_t cohorts)
{
    return state_is_lost(state) && (cohorts >> (state & STATE_COHORT_MASK) & 1);
}

static enum mark_status drain_and_charge(uint64_t deadline_ns)
{
    enum mark_status status = mark_drain(deadline_ns);
    if (hold.charged)
        origin_charge(hold.charged, (ptrdiff_t)(mark_scanned_bytes() - hold.scanned_bytes));
    hold.scanned_bytes = mark_scanned_bytes();
    if (hold.scanned_bytes >= hold.review_bytes) {
        hold.review_bytes = hold.scanned_bytes + REVIEW_BYTES + origins_count() * KIB;
        quarantine_convict();
    }
    return status;
}

static void scan_visited(struct block block, void *unused)
{
    (void)unused;
    mark_contents(block);
}

static void convict_if_endless(struct origin *origin, struct block head)
{
    struct origin *items = origin->trust ? NULL : endless_list_origin(head, hold.endless_bytes);
    if (items && !items->trust)
        origin->is_convicted = items->is_convicted = true;
}

/* Held blocks turn black, so a span can be started over after a deadline. */
static enum mark_status hold_span(size_t span, uint64_t deadline_ns)
{
    enum mark_status status = MARK_DONE;
    struct census census;
    census_open(&census, span);
    while (status == MARK_DONE && census_next(&census)) {
        unsigned state = word_state(census.word);
        bool due =
            is_among(state, hold.cohorts) || (state_is_held(state) && !colour_is_black(state));
        struct origin *origin =
            due ? origin_get(word_site(census.word), census.unit->class_index) : NULL;
        if (origin_is_spared(origin) && hold.endless_bytes)
            convict_if_endless(origin, unit_block(census.unit, census.first));
        if (origin_is_spared(origin)) {
            hold.charged = origin;
            mark_alike(span, census.word);
            status = drain_and_charge(deadline_ns);
        }
        census_count(&census);
    }
    return status;
}

/* A minor cycle's flags lead to the waiting spans without a walk over the whole heap. */
static size_t next_span(size_t unit, bool full)
{
    return full ? span_next(unit) : span_next_flagged(unit);
}

/* Every waiting block has an account, unless memory ran out. */
static void find_spared_classes(void)
{
    for (unsigned class_index = 0; class_index < CLASS_COUNT; class_index++)
        hold.has_spared[class_index] = origins_are_incomplete();
    FOR_EACH_ORIGIN (origin)
        hold.has_spared[origin->class_index] |= origin_is_spared(origin);
}

enum mark_status hold_trace(uint64_t deadline_ns)
{
    if (hold.done)
        return MARK_DONE;
    if (!hold.under_way) {
        hold.under_way = true;
        hold.scanned_bytes = mark_scanned_bytes();
        hold.charged = NULL;
        quarantine_convict();
        find_spared_classes();
        colour_select(COLOUR_HELD);
    }
    enum mark_status status = drain_and_charge(deadline_ns);
    while (status == MARK_DONE && (hold.full || hold.cohorts) &&
           (hold.span = next_span(hold.span, hold.full))) {
        const struct span_facts *span = span_facts(hold.span);
        bool due = ((span->cohorts & hold.cohorts) &&
                    hold.has_spared[span_unit(hold.span)->class_index]) ||
                   (hold.full && span->has_held);
        status = due ? hold_span(hold.span, deadline_ns) : MARK_DONE;
        if (status != MARK_DONE)
            break;
        hold.span++;
        if (due && sys_now_ns() >= deadline_ns)
            status = MARK_LATE;
    }
    if (status == MARK_DONE) {
        hold.under_way = false;
        hold.done = true;
        colour_select(COLOUR_REACHED);
    }
    return status;
}

static void shelter_span(size_t span, uint32_t expiring)
{
    struct census census;
    census_open(&census, span);
    while (census_next(&census)) {
        unsigned state = word_state(census.word);
        if (word_is_block(census.word) && state_is_lost(state) && !is_among(state, expiring)) {
            census_visit(&census, scan_visited, NULL);
            continue;
        }
        if (word_site(census.word) >= SITE_MALLOC && !colour_is_black(state))
            mark_alike(span, census.word);
        census_count(&census);
    }
}

enum mark_status hold_shelter(uint32_t expiring)
{
    enum mark_status status = MARK_DONE;
    colour_select(COLOUR_LOST);
    for (size_t span = 0; status == MARK_DONE && (span = next_span(span + 1, hold.full));) {
        if (span_facts(span)->has_malloc || span_flag(span) != SPAN_QUIET)
            shelter_span(span, expiring);
        status = mark_drain(MARK_NO_DEADLINE);
    }
    colour_select(COLOUR_REACHED);
    return status;
}
