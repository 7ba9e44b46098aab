#include "gc/collect/origins/convict.h"

#include "base/check.h"

enum {
    TRUST_MAX = 40,
    DOMINANT_SHARE = 4, /* a class with a quarter of a site's losses is judged alone */
    CLASSES_JUDGED_ALONE = 2,
};

void convict_review(struct site_account *sites)
{
    for (struct site_account *site = sites; site; site = site->next)
        for (struct origin *origin = site->origins; origin; origin = origin->next)
            if (GENC_LOAD(origin->shows_life)) {
                GENC_STORE(origin->shows_life, false);
                origin->trust += origin->trust < TRUST_MAX;
                origin->is_convicted = false;
            }
}

static size_t weight_of(const struct origin *origin)
{
    return origin->is_convicted ? 0 : origin_bytes(origin) >> origin->trust;
}

/* Returns the largest weight of a site that is losing blocks now. */
static size_t weigh_sites(struct site_account *sites, const struct convict_rule *rule)
{
    size_t largest_bytes = 0;
    for (struct site_account *site = sites; site; site = site->next) {
        uint32_t first_cycle = UINT32_MAX;
        uint32_t last_cycle = 0;
        size_t bytes = 0;
        for (const struct origin *origin = site->origins; origin; origin = origin->next) {
            if (!weight_of(origin) || !origin->first_loss_cycle)
                continue;
            bytes += weight_of(origin);
            first_cycle = GENC_MIN(first_cycle, origin->first_loss_cycle);
            last_cycle = GENC_MAX(last_cycle, origin->last_loss_cycle);
        }
        site->weight_bytes = first_cycle < last_cycle ? bytes : 0;
        site->is_losing = last_cycle >= rule->since_cycle;
        if (site->is_losing)
            largest_bytes = GENC_MAX(largest_bytes, site->weight_bytes);
    }
    return largest_bytes;
}

/* Whether the allowance would do if the losing sites above `part_bytes` were convicted. A quiet
 * site cannot be, but counts for no more than that, or one old structure would convict all others.
 */
static bool suffices(const struct site_account *sites, const struct convict_rule *rule,
                     size_t part_bytes)
{
    size_t total_bytes = 0;
    for (const struct site_account *site = sites; site; site = site->next)
        if (!site->is_losing || site->weight_bytes <= part_bytes)
            total_bytes += GENC_MIN(site->weight_bytes, part_bytes);
    return total_bytes <= rule->allowance_bytes;
}

/* SIZE_MAX if no site is over its part. */
static size_t fair_part_bytes(struct site_account *sites, const struct convict_rule *rule)
{
    size_t too_much_bytes = weigh_sites(sites, rule);
    if (suffices(sites, rule, too_much_bytes))
        return SIZE_MAX;
    size_t part_bytes = 0;
    while (too_much_bytes - part_bytes > 1) {
        size_t middle_bytes = (part_bytes + too_much_bytes) / 2;
        *(suffices(sites, rule, middle_bytes) ? &part_bytes : &too_much_bytes) = middle_bytes;
    }
    return part_bytes;
}

/* A site that leaks one size may hide blocks of another. One that leaks many, as of strings, would
 * have each rarer size held in turn. */
static void convict_site(struct site_account *site)
{
    GENC_ASSERT(site->origins);
    struct origin *largest = site->origins;
    size_t convicted_count = 0;
    for (struct origin *origin = largest; origin; origin = origin->next) {
        largest = weight_of(origin) > weight_of(largest) ? origin : largest;
        convicted_count += origin->is_convicted;
    }
    site->is_convicted |=
        !largest->trust && (convicted_count >= CLASSES_JUDGED_ALONE ||
                            largest->first_loss_cycle == largest->last_loss_cycle ||
                            weight_of(largest) < site->weight_bytes / DOMINANT_SHARE);
    largest->is_convicted = true;
    for (struct origin *origin = site->origins; origin && site->is_convicted; origin = origin->next)
        origin->is_convicted |= !origin->trust;
}

bool convict_is_due(struct site_account *sites, const struct convict_rule *rule)
{
    return fair_part_bytes(sites, rule) != SIZE_MAX;
}

void convict_leakers(struct site_account *sites, const struct convict_rule *rule)
{
    for (size_t part_bytes; (part_bytes = fair_part_bytes(sites, rule)) != SIZE_MAX;)
        for (struct site_account *site = sites; site; site = site->next)
            if (site->is_losing && site->weight_bytes > part_bytes)
                convict_site(site);
}
