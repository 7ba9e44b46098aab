#include "tools/genc/profile/growth.h"

#include "tools/genc/profile/names.h"

static int largest_growth_first(const void *left, const void *right)
{
    const struct grown_site *a = left, *b = right;
    return ORDER(b->measured.bytes, a->measured.bytes) ?: ORDER(a->site->id, b->site->id);
}

static uint64_t elapsed_ns(const struct profile *difference)
{
    const struct process *processes = difference->processes.items;
    const struct snapshot_process *first = &processes[0].record;
    for (size_t i = 1; i < difference->processes.count; i++) {
        const struct snapshot_process *last = &processes[i].record;
        if (last->pid == first->pid && last->start_ns == first->start_ns &&
            last->elapsed_ns > first->elapsed_ns)
            return last->elapsed_ns - first->elapsed_ns;
    }
    return 0;
}

struct growth growth_build(struct profile *difference, enum growth_measure measure, size_t limit)
{
    struct growth growth = {.profile = difference, .elapsed_ns = elapsed_ns(difference)};
    ARRAY_EACH (site, difference->sites) {
        const struct snapshot_amount *amounts = (*site)->amounts;
        for (int kind = 0; kind < AMOUNT_KINDS; kind++)
            amount_add(&growth.totals[kind], amounts[kind]);
        struct grown_site grown = {.site = *site};
        if (measure != GROWTH_REACHABLE)
            amount_add(&grown.measured, amount_lost(amounts));
        if (measure != GROWTH_LOST)
            amount_add(&grown.measured, amounts[AMOUNT_LIVE]);
        if ((int64_t)grown.measured.bytes > 0)
            ARRAY_PUSH(growth.sites, grown);
    }
    ARRAY_SORT(growth.sites, largest_growth_first);
    if (limit && growth.sites.count > limit) {
        growth.omitted_sites = growth.sites.count - limit;
        growth.sites.count = limit;
    }
    ARRAY_EACH (grown, growth.sites)
        names_want_site(grown->site);
    names_resolve(difference);
    return growth;
}
