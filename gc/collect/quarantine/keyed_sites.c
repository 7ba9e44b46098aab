#include "gc/collect/quarantine/keyed_sites.h"

#include "gc/collect/mark/colour.h"
#include "gc/collect/names/keyed.h"
#include "gc/collect/origins/origins.h"
#include "gc/heap/census.h"
#include "gc/heap/span.h"

static struct ARRAY(struct keyed_site) sites;
static struct hash_map places; /* by site: its index in `sites`, plus one */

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
            keyed_site_add(&sites.items[place - 1], span, count,
                           !colour_is_black(state) || state_is_held(state));
    }
}

static bool list_sites(bool is_whole)
{
    FOR_EACH_SITE (account) {
        struct keyed_site site = {.is_at_risk = is_at_risk(account),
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
    bool is_convicted = site->is_at_risk;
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
