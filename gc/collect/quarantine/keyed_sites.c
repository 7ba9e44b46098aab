#include "gc/collect/quarantine/keyed_sites.h"

#include "base/check.h"
#include "gc/collect/mark/colour.h"
#include "gc/collect/mark/pointer.h"
#include "gc/collect/names/keyed.h"
#include "gc/collect/names/surroundings.h"
#include "gc/collect/origins/origins.h"
#include "gc/heap/census.h"
#include "gc/heap/span.h"

enum { FIRST_SAMPLE_BLOCKS = 64, SECOND_SAMPLE_BLOCKS = 512, SAMPLED_BYTES = 256 };

static struct ARRAY(struct keyed_site) sites;
static struct hash_map places; /* by site: its index in `sites`, plus one */

static bool is_hidden(unsigned state)
{
    return !colour_is_black(state) || state_is_held(state);
}

static void sample_block(struct name_samples *samples, struct block block, size_t weight)
{
    if (word_site(*block.word) < SITE_MALLOC || !is_hidden(word_state(*block.word)))
        return;
    uint64_t words[SAMPLED_BYTES / 8] = {0};
    size_t bytes = GENC_MIN(block.slot_bytes, sizeof words);
    if (!surroundings_read(block, 0, bytes, words))
        return;
    samples->holder = block.start;
    for (size_t i = 0; i < bytes / 8; i++)
        if (!heap_holds(pointer_address(words[i])) && (!i || words[i] != words[i - 1]))
            samples_add(samples, SAMPLES_LOST | word_site(*block.word), words[i], weight, weight);
}

static void sample_span(struct name_samples *samples, size_t span, size_t count, size_t weight)
{
    size_t slot_count = span_slot_count(span);
    GENC_ASSERT(count && slot_count);
    size_t stretch = slot_count / GENC_MIN(count, slot_count);
    /* Not evenly, or a counter in each block would step by a round number. */
    for (size_t first = 0; first + stretch <= slot_count; first += stretch) {
        size_t slot = first + (samples_hash(span << 16 | first) >> 40) % stretch;
        sample_block(samples, unit_block(span_unit(span), slot), weight * stretch);
    }
}

/* Flagged spans have the newest losses too. Those that expire may hold only the first few links. */
static size_t next_span(size_t span, bool is_held)
{
    if (!is_held)
        return span_next_flagged(span + 1);
    do
        span = span_next(span + 1);
    while (span && (!span_facts(span)->has_held || span_flag(span) != SPAN_QUIET));
    return span;
}

static void sample_spans(struct name_samples *samples, bool are_held, size_t block_count)
{
    size_t span_count = 0;
    for (size_t span = 0; (span = next_span(span, are_held));)
        span_count++;
    size_t step = span_count / block_count + 1;
    size_t count = block_count / (span_count + 1) + 1;
    for (size_t span = 0; span_count && (span = next_span(span, are_held));)
        if (span_count-- % step == 0)
            sample_span(samples, span, count, step);
}

static void sample_lost(struct name_samples *samples, bool full, size_t block_count)
{
    sample_spans(samples, false, block_count);
    if (full)
        sample_spans(samples, true, block_count);
}

/* A whole search is dear anyway, and may convict. */
void keyed_sites_sample_lost(struct name_samples *samples, bool full, bool is_whole)
{
    if (!is_whole)
        sample_lost(samples, full, FIRST_SAMPLE_BLOCKS);
    if (is_whole || samples_retake_lost(samples))
        sample_lost(samples, full, SECOND_SAMPLE_BLOCKS);
}

static bool is_at_risk(const struct site_account *account)
{
    for (const struct origin *origin = account->origins; origin; origin = origin->next)
        if (origin->is_convicted)
            return true;
    return false;
}

/* Whether some cluster is large enough to matter to a site that may lose blocks. */
static bool is_worth_a_census(const struct name_samples *samples)
{
    size_t most_count = keyed_most_blocks(samples);
    FOR_EACH_SITE (account) {
        size_t count = 0;
        for (const struct origin *origin = account->origins; origin; origin = origin->next) {
            size_t slot_bytes = size_classes[origin->class_index].slot_bytes;
            count += slot_bytes ? origin_bytes(origin) / slot_bytes : 0;
        }
        if (most_count > count && (account->is_keyed || is_at_risk(account)))
            return true;
    }
    return false;
}

static void take_census(size_t span)
{
    struct census census;
    census_open(&census, span);
    while (census_next(&census)) {
        size_t place = hash_map_get(&places, word_site(census.word));
        unsigned state = word_state(census.word);
        size_t count = census_count(&census);
        if (place)
            keyed_site_add(&sites.items[place - 1], span, count, is_hidden(state));
    }
}

static bool list_sites(bool is_whole)
{
    FOR_EACH_SITE (account) {
        struct keyed_site site = {.site = account->site,
                                  .is_at_risk = is_at_risk(account),
                                  .was_named = account->is_keyed,
                                  .was_sole = account->is_sole_keyed};
        if (!ARRAY_PUSH(&sites, site) || !hash_map_put(&places, account->site, sites.count))
            return false;
    }
    for (size_t span = 0; (span = is_whole ? span_next(span + 1) : span_next_flagged(span + 1));)
        take_census(span);
    return true;
}

static void apply(struct site_account *account, const struct keyed_site *site, bool is_whole,
                  struct keyed_verdict *verdict)
{
    bool is_convicted = is_at_risk(account);
    if (account->has_rings) {
        verdict->spares_more |= !account->is_keyed && is_convicted;
        account->is_keyed = true;
        return;
    }
    verdict->needs_exact |=
        site->is_contested && is_convicted && !(site->is_named && site->was_named);
    if (site->is_contested && site->is_named && !site->was_named && !site->is_settled) {
        verdict->is_inconclusive |= is_convicted;
        return;
    }
    verdict->spares_more |= site->is_named && !account->is_keyed && is_convicted;
    account->is_keyed = site->is_named || (account->is_keyed && !is_whole);
    account->is_sole_keyed = account->is_keyed && (account->is_sole_keyed || site->is_sole);
}

struct keyed_verdict keyed_sites_judge(const struct name_samples *samples, bool is_whole,
                                       bool is_exact)
{
    struct keyed_verdict verdict = {0};
    if (!is_worth_a_census(samples)) {
        FOR_EACH_SITE (account)
            apply(account, &(struct keyed_site){0}, is_whole, &verdict);
        return verdict;
    }
    verdict.is_inconclusive = !list_sites(is_whole);
    if (!verdict.is_inconclusive) {
        keyed_judge(samples, sites.items, sites.count, is_exact);
        const struct keyed_site *site = sites.items;
        FOR_EACH_SITE (account)
            apply(account, site++, is_whole, &verdict);
    }
    ARRAY_RELEASE(&sites);
    hash_map_release(&places);
    return verdict;
}

static void scan_visited(struct block block, void *unused)
{
    (void)unused;
    mark_contents(block);
}

static void keep_contents_in(size_t span)
{
    struct census census;
    census_open(&census, span);
    while (census_next(&census)) {
        const struct site_account *account = origins_find_site(word_site(census.word));
        if (account && account->is_keyed && !colour_is_black(word_state(census.word)))
            census_visit(&census, scan_visited, NULL);
        else
            census_count(&census);
    }
}

enum mark_status keyed_sites_keep_contents(bool full)
{
    bool is_any_keyed = false;
    FOR_EACH_SITE (account)
        is_any_keyed |= account->is_keyed;
    enum mark_status status = MARK_DONE;
    for (size_t span = 0; is_any_keyed && status == MARK_DONE &&
                          (span = full ? span_next(span + 1) : span_next_flagged(span + 1));) {
        keep_contents_in(span);
        status = mark_drain(MARK_NO_DEADLINE);
    }
    return status;
}
