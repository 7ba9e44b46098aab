#include "tools/genc/profile/report.h"

#include "tools/genc/profile/names.h"

static int largest_leak_first(const void *left, const void *right)
{
    const struct leak *a = left, *b = right;
    struct snapshot_amount x = a->site->amounts[a->kind], y = b->site->amounts[b->kind];
    return ORDER(y.bytes, x.bytes)   ?: ORDER(y.blocks, x.blocks) ?: ORDER(a->kind, b->kind)
                                     ?: ORDER(a->site->id, b->site->id);
}

static int by_stacks(const void *left, const void *right)
{
    const struct bad_free *a = left, *b = right;
    return ORDER(a->kind, b->kind) ?: ORDER(a->call->index, b->call->index)
                                   ?: ORDER(a->allocation->index, b->allocation->index);
}

static void merge_bad_frees(struct profile *profile)
{
    ARRAY_SORT(profile->bad_frees, by_stacks);
    struct bad_free *merged = profile->bad_frees.items;
    size_t count = 0;
    ARRAY_EACH (bad, profile->bad_frees) {
        if (count && by_stacks(&merged[count - 1], bad) == 0)
            merged[count - 1].count += bad->count;
        else
            merged[count++] = *bad;
        names_want_site(bad->call);
        names_want_site(bad->allocation);
    }
    profile->bad_frees.count = count;
}

static void list_leaks(struct report *report, size_t limit)
{
    ARRAY_EACH (site, report->profile->sites) {
        for (enum amount_kind kind = 0; kind < AMOUNT_KINDS; kind++) {
            amount_add(&report->totals[kind], (*site)->amounts[kind]);
            if (kind != AMOUNT_LIVE && (*site)->amounts[kind].blocks)
                ARRAY_PUSH(report->leaks, (struct leak){.site = *site, .kind = kind});
        }
    }
    ARRAY_SORT(report->leaks, largest_leak_first);
    if (limit && report->leaks.count > limit) {
        report->omitted_leaks = report->leaks.count - limit;
        report->leaks.count = limit;
    }
    ARRAY_EACH (leak, report->leaks)
        names_want_site(leak->site);
}

static void blame_direct_sites(struct report *report)
{
    const struct profile *profile = report->profile;
    const struct loss **largest = XCNEWVEC(const struct loss *, profile->sites.count);
    ARRAY_EACH (loss, profile->losses) {
        const struct loss **rival = &largest[loss->site->index];
        bool is_suppressed = !loss->direct_site->amounts[AMOUNT_DIRECT].blocks;
        if (!is_suppressed && (!*rival || (*rival)->amount.bytes < loss->amount.bytes))
            *rival = loss;
    }
    ARRAY_EACH (leak, report->leaks)
        if (leak->kind == AMOUNT_INDIRECT && largest[leak->site->index])
            leak->direct_site = largest[leak->site->index]->direct_site;
    free(largest);
}

struct report report_build(struct profile *profile, suppressions *rules, size_t limit)
{
    struct report report = {.profile = profile, .rules = rules, .is_complete = true};
    suppressions_apply(rules, profile);
    ARRAY_EACH (rule, *rules)
        amount_add(&report.suppressed, rule->matched);
    ARRAY_EACH (process, profile->processes) {
        report.is_estimate |= process->record.recording == SNAPSHOT_RECORDED_SAMPLED;
        report.is_complete &= !process->failure;
    }
    list_leaks(&report, limit);
    blame_direct_sites(&report);
    merge_bad_frees(profile);
    names_resolve(profile);
    return report;
}

bool report_has_findings(const struct report *report)
{
    return report->leaks.count || report->profile->bad_frees.count;
}

bool report_shows_site(const struct site *site)
{
    return site->amounts[AMOUNT_LIVE].blocks || amount_lost(site->amounts).blocks;
}

void report_name_all_sites(const struct report *report)
{
    ARRAY_EACH (site, report->profile->sites)
        if (report_shows_site(*site))
            names_want_site(*site);
    names_resolve(report->profile);
}
