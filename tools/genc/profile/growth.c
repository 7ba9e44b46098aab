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

/* A block that an encoded pointer holds is reachable. */
static struct snapshot_amount measure_of(const struct snapshot_amount *amounts,
                                         enum growth_measure measure)
{
    struct snapshot_amount sum = {0};
    if (measure != GROWTH_REACHABLE)
        amount_add(&sum, amount_lost(amounts));
    if (measure != GROWTH_LOST) {
        amount_add(&sum, amounts[AMOUNT_LIVE]);
        amount_add(&sum, amounts[AMOUNT_ENCODED]);
    }
    return sum;
}

/* A process has a negative share for the earlier moment, and then a positive one. */
static void find_processes(const struct profile *difference, struct grown_site *grown,
                           enum growth_measure measure)
{
    const struct process *processes = difference->processes.items;
    EACH_SHARE (later, difference, grown->site) {
        int64_t change = (int64_t)measure_of(later->amounts, measure).bytes;
        EACH_SHARE (earlier, difference, grown->site) {
            if (earlier == later || change <= 0)
                break;
            if (processes[earlier->process].record.pid == processes[later->process].record.pid)
                change = (int64_t)((uint64_t)change + measure_of(earlier->amounts, measure).bytes);
        }
        if (change > 0)
            ARRAY_PUSH(grown->processes, &processes[later->process]);
    }
}

struct growth growth_build(struct profile *difference, enum growth_measure measure, size_t limit)
{
    struct growth growth = {.profile = difference, .elapsed_ns = elapsed_ns(difference)};
    ARRAY_EACH (site, difference->sites) {
        const struct snapshot_amount *amounts = (*site)->amounts;
        for (int kind = 0; kind < AMOUNT_KINDS; kind++)
            amount_add(&growth.totals[kind], amounts[kind]);
        struct grown_site grown = {.site = *site, .measured = measure_of(amounts, measure)};
        if ((int64_t)grown.measured.bytes > 0)
            ARRAY_PUSH(growth.sites, grown);
    }
    ARRAY_SORT(growth.sites, largest_growth_first);
    if (limit && growth.sites.count > limit) {
        growth.omitted_sites = growth.sites.count - limit;
        growth.sites.count = limit;
    }
    ARRAY_EACH (grown, growth.sites) {
        names_want_site(grown->site);
        find_processes(difference, grown, measure);
    }
    names_resolve(difference);
    return growth;
}

void growth_free(struct growth *growth)
{
    ARRAY_EACH (grown, growth->sites)
        free(grown->processes.items);
    free(growth->sites.items);
}
