#include "tools/genc/profile/retention.h"

#include "tools/genc/profile/names.h"
#include "tools/genc/profile/pattern.h"

#include <inttypes.h>
#include <stdio.h>

static int most_reachable_first(const void *left, const void *right)
{
    const struct site *a = ((const struct retained_site *)left)->site;
    const struct site *b = ((const struct retained_site *)right)->site;
    return ORDER(b->amounts[AMOUNT_LIVE].bytes, a->amounts[AMOUNT_LIVE].bytes)
               ?: ORDER(a->id, b->id);
}

static int most_held_first(const void *left, const void *right)
{
    const struct path *a = left, *b = right;
    return ORDER(b->steps.items[b->steps.count - 1].held.bytes,
                 a->steps.items[a->steps.count - 1].held.bytes);
}

static bool has_id(const struct site *site, const char *selector)
{
    char id[16];
    snprintf(id, sizeof id, "%08" PRIx32, site->id);
    return strcmp(id, selector) == 0;
}

static bool has_frame(const struct site *site, const char *pattern)
{
    for (size_t i = 0; i < site->depth; i++)
        if (pattern_matches_location(pattern, site->stack[i]))
            return true;
    return false;
}

static void select_sites(struct retention *retention, const char *selector,
                         bool (*test)(const struct site *, const char *))
{
    ARRAY_EACH (site, retention->profile->sites)
        if ((*site)->amounts[AMOUNT_LIVE].blocks && (!selector || test(*site, selector)))
            ARRAY_PUSH(retention->sites, (struct retained_site){.site = *site});
}

static struct path trace(const struct profile *profile, size_t last)
{
    const struct holder *holders = profile->holders.items;
    struct path path = {.root = &profile->roots.items[holders[last].root]};
    names_want_location(path.root->location);
    for (size_t i = last; i != NO_HOLDER; i = holders[i].parent)
        path.steps.count++;
    path.steps.items = XNEWVEC(struct step, path.steps.count);
    for (size_t i = last, step = path.steps.count; i != NO_HOLDER; i = holders[i].parent) {
        path.steps.items[--step] =
            (struct step){holders[i].site, holders[i].held, holders[i].retained};
        names_want_site(holders[i].site);
    }
    return path;
}

static void find_paths(struct retention *retention)
{
    const struct profile *profile = retention->profile;
    struct retained_site **by_site = XCNEWVEC(struct retained_site *, profile->sites.count);
    ARRAY_EACH (retained, retention->sites) {
        by_site[retained->site->index] = retained;
        names_want_site(retained->site);
    }
    for (size_t i = 0; i < profile->holders.count; i++) {
        struct retained_site *retained = by_site[profile->holders.items[i].site->index];
        if (retained)
            ARRAY_PUSH(retained->paths, trace(profile, i));
    }
    free(by_site);
}

/* Equal for the words of one variable, and for those of one stack frame. */
static int compare_roots(const struct root *a, const struct root *b)
{
    int order = ORDER(a->pid, b->pid) ?: ORDER(a->kind, b->kind) ?: ORDER(a->tid, b->tid);
    const struct location *x = a->location, *y = b->location;
    if (order || !x || !y)
        return order ?: ORDER(!x, !y) ?: ORDER(a->address, b->address);
    return ORDER((uintptr_t)x->module, (uintptr_t)y->module)
               ?: ORDER(x->is_data ? x->symbol_start : x->address,
                        y->is_data ? y->symbol_start : y->address);
}

static int compare_routes(const void *left, const void *right)
{
    const struct path *a = left, *b = right;
    int order = compare_roots(a->root, b->root) ?: ORDER(a->steps.count, b->steps.count);
    for (size_t i = 0; !order && i < a->steps.count; i++)
        order = ORDER(a->steps.items[i].site->index, b->steps.items[i].site->index);
    return order;
}

static void merge_paths(struct retained_site *retained)
{
    ARRAY_SORT(retained->paths, compare_routes);
    size_t count = 0;
    ARRAY_EACH (path, retained->paths) {
        struct path *last = count ? &retained->paths.items[count - 1] : NULL;
        if (!last || compare_routes(last, path) != 0) {
            retained->paths.items[count++] = *path;
            continue;
        }
        last->has_many_roots = true;
        for (size_t i = 0; i < path->steps.count; i++) {
            amount_add(&last->steps.items[i].held, path->steps.items[i].held);
            amount_add(&last->steps.items[i].retained, path->steps.items[i].retained);
        }
        free(path->steps.items);
    }
    retained->paths.count = count;
    ARRAY_SORT(retained->paths, most_held_first);
}

struct retention retention_build(struct profile *profile, const char *selector, size_t limit)
{
    struct retention retention = {.profile = profile};
    select_sites(&retention, selector, has_id);
    if (!retention.sites.count) {
        ARRAY_EACH (site, profile->sites)
            if ((*site)->amounts[AMOUNT_LIVE].blocks)
                names_want_site(*site);
        names_resolve(profile);
        select_sites(&retention, selector, has_frame);
    }
    ARRAY_SORT(retention.sites, most_reachable_first);
    if (limit && retention.sites.count > limit) {
        retention.omitted_sites = retention.sites.count - limit;
        retention.sites.count = limit;
    }
    find_paths(&retention);
    names_resolve(profile);
    ARRAY_EACH (retained, retention.sites)
        merge_paths(retained);
    return retention;
}

void retention_free(struct retention *retention)
{
    ARRAY_EACH (retained, retention->sites) {
        ARRAY_EACH (path, retained->paths)
            free(path->steps.items);
        free(retained->paths.items);
    }
    free(retention->sites.items);
}
