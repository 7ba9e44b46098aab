#include "tools/genc/profile/report.h"

#include "tools/genc/profile/names.h"
#include "tools/genc/support/units.h"

#include <ctype.h>

static const enum list_kind list_of[AMOUNT_KINDS] = {
    [AMOUNT_DIRECT] = LIST_LEAKS,       [AMOUNT_INDIRECT] = LIST_LEAKS,
    [AMOUNT_RECLAIMED] = LIST_LEAKS,    [AMOUNT_ENCODED] = LIST_ENCODED,
    [AMOUNT_KNOWN] = LIST_KNOWN,        [AMOUNT_LIVE] = LIST_REACHABLE,
    [AMOUNT_PEAK] = LIST_PEAK,          [AMOUNT_ALLOCATED] = LIST_ALLOCATED,
    [AMOUNT_TEMPORARY] = LIST_TEMPORARY};

static int most_bytes_first(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    return ORDER(b->amount.bytes, a->amount.bytes) ?: ORDER(b->amount.blocks, a->amount.blocks)
           ?: ORDER(a->kind, b->kind) ?: ORDER(a->site->id, b->site->id);
}

static int most_blocks_first(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    return ORDER(b->amount.blocks, a->amount.blocks) ?: most_bytes_first(a, b);
}

static int by_stacks(const struct bad_free *a, const struct bad_free *b)
{
    return ORDER(a->kind, b->kind) ?: ORDER(a->call->index, b->call->index)
                                   ?: ORDER(a->allocation->index, b->allocation->index);
}

static int by_stacks_and_process(const void *left, const void *right)
{
    const struct bad_free *a = left, *b = right;
    return by_stacks(a, b) ?: ORDER(a->process, b->process);
}

static void group_bad_frees(struct report *report)
{
    struct profile *profile = report->profile;
    size_t count = 0;
    ARRAY_EACH (bad, profile->bad_frees)
        if (!profile->processes.items[bad->process].is_left_out)
            profile->bad_frees.items[count++] = *bad;
    profile->bad_frees.count = count;
    ARRAY_SORT(profile->bad_frees, by_stacks_and_process);
    ARRAY_EACH (bad, profile->bad_frees) {
        if (bad == profile->bad_frees.items || by_stacks(bad - 1, bad) != 0)
            ARRAY_PUSH(report->bad_frees, (struct bad_free_group){.first = bad});
        struct bad_free_group *group = &report->bad_frees.items[report->bad_frees.count - 1];
        group->end = bad + 1;
        group->count += bad->count;
        names_want_site(bad->call);
        names_want_site(bad->allocation);
    }
}

static void fill_lists(struct report *report, const uint64_t *grown_from)
{
    const struct report_options *options = report->options;
    for (enum list_kind list = 0; list < LISTS; list++)
        report->lists[list].is_shown = (list >= LIST_PEAK) == options->shows_usage;
    report->lists[LIST_KNOWN].is_shown &= options->baseline.path != NULL;
    report->lists[LIST_REACHABLE].is_shown &= options->shows_reachable;
    ARRAY_EACH (site, report->profile->sites) {
        for (enum amount_kind kind = 0; kind < AMOUNT_KINDS; kind++) {
            struct listing *list = &report->lists[list_of[kind]];
            struct entry entry = {.site = *site, .kind = kind, .amount = (*site)->amounts[kind]};
            amount_add(&report->totals[kind], entry.amount);
            if (kind == AMOUNT_KNOWN && grown_from)
                entry.grown_from = grown_from[(*site)->index];
            if (list->is_shown && entry.amount.blocks)
                ARRAY_PUSH(list->entries, entry);
        }
    }
}

/* What makes allocations slow is their number, so those lists are ranked by it. */
static void rank_lists(struct report *report, size_t limit)
{
    for (enum list_kind kind = 0; kind < LISTS; kind++) {
        struct listing *list = &report->lists[kind];
        ARRAY_SORT(list->entries, kind > LIST_PEAK ? most_blocks_first : most_bytes_first);
        if (limit && list->entries.count > limit) {
            list->omitted = list->entries.count - limit;
            list->entries.count = limit;
        }
        ARRAY_EACH (entry, list->entries) {
            names_want_site(entry->site);
            if (entry->kind == AMOUNT_INDIRECT && entry->site->direct_site)
                names_want_site(entry->site->direct_site);
        }
    }
}

static void blame_direct_sites(struct report *report)
{
    const struct profile *profile = report->profile;
    const struct loss **largest = XCNEWVEC(const struct loss *, profile->sites.count);
    ARRAY_EACH (loss, profile->losses) {
        const struct share *share = &profile->shares.items[loss->share];
        const struct snapshot_amount *direct = profile->shares.items[loss->direct_share].amounts;
        const struct loss **rival = &largest[share->site->index];
        bool is_listed = direct[AMOUNT_DIRECT].blocks || direct[AMOUNT_KNOWN].blocks;
        if (is_listed && (!*rival || (*rival)->amount.bytes < loss->amount.bytes))
            *rival = loss;
    }
    ARRAY_EACH (site, profile->sites)
        if (largest[(*site)->index])
            (*site)->direct_site =
                profile->shares.items[largest[(*site)->index]->direct_share].site;
    free(largest);
}

/* Frees `clause`. */
static void add_clause(char **text, char *clause)
{
    *text = *text ? reconcat(*text, *text, "; ", clause, NULL) : xstrdup(clause);
    free(clause);
}

static char *state_troubles(const struct report *report)
{
    const size_t *warnings = report->warnings.counts;
    char *troubles = NULL;
    uint64_t bad_frees = 0;
    ARRAY_EACH (group, report->bad_frees)
        bad_frees += group->count;
    if (report->bad_frees.count)
        add_clause(&troubles, xstrdup(units_count((int64_t)bad_frees, "bad free").text));
    ARRAY_EACH (warning, report->warnings.all)
        if (warning->kind == WARNING_SIGNAL && warnings[WARNING_SIGNAL] == 1)
            add_clause(&troubles, formatted("a process died of %s",
                                            warnings_signal_name(warning->process->record.signal)));
    if (warnings[WARNING_SIGNAL] > 1)
        add_clause(&troubles, formatted("%zu processes died of signals", warnings[WARNING_SIGNAL]));
    if (!report->is_complete)
        add_clause(&troubles, xstrdup("the check is incomplete"));
    else if (warnings[WARNING_IMPRECISE])
        add_clause(&troubles, xstrdup("leaks may have been missed"));
    return troubles ?: xstrdup("");
}

static char *state_verdict(const struct report *report)
{
    const struct snapshot_amount *totals = report->totals, lost = amount_lost(totals);
    bool has_baseline = report->options->baseline.path;
    char *verdict = NULL;
    if (report->options->shows_usage)
        verdict = formatted(
            "%s at the peak; %s", units_round_size((int64_t)totals[AMOUNT_PEAK].bytes).text,
            units_count((int64_t)totals[AMOUNT_ALLOCATED].blocks, "allocation").text);
    else if (lost.blocks)
        verdict = formatted("%s %slost in %s", units_round_size((int64_t)lost.bytes).text,
                            has_baseline ? "newly " : "",
                            units_count((int64_t)lost.blocks, "block").text);
    if (*report->troubles)
        add_clause(&verdict, xstrdup(report->troubles));
    if (!verdict)
        return xstrdup(has_baseline ? "No new leaks found" : "No leaks found");
    verdict[0] = (char)toupper(verdict[0]);
    return verdict;
}

struct report report_build(struct profile *profile, struct report_options *options, size_t limit)
{
    struct report report = {.profile = profile, .options = options};
    report.left_out = selection_apply(&options->selection, profile);
    suppressions_apply(&options->rules, profile);
    ARRAY_EACH (rule, options->rules)
        amount_add(&report.suppressed, rule->matched);
    struct baseline_result known = {0};
    if (options->baseline.path)
        known = baseline_apply(&options->baseline, profile);
    report.unseen_known = known.unseen_calls;

    ARRAY_EACH (process, profile->processes) {
        report.is_estimate |= process->record.recording == SNAPSHOT_RECORDED_SAMPLED;
        report.left_out_processes += process->is_left_out;
    }
    report.warnings = warnings_collect(profile);
    report.is_complete = !report.warnings.counts[WARNING_INCOMPLETE];
    fill_lists(&report, known.grown_from);
    free(known.grown_from);
    blame_direct_sites(&report);
    if (!options->shows_all_sites)
        rank_lists(&report, limit);
    group_bad_frees(&report);
    names_resolve(profile);
    report.troubles = state_troubles(&report);
    report.verdict = state_verdict(&report);
    return report;
}

void report_free(struct report *report)
{
    for (enum list_kind list = 0; list < LISTS; list++)
        free(report->lists[list].entries.items);
    free(report->bad_frees.items);
    warnings_free(&report->warnings);
    free(report->troubles);
    free(report->verdict);
}

bool report_fails(const struct report *report)
{
    return report->lists[LIST_LEAKS].entries.count || report->bad_frees.count;
}

bool report_is_empty(const struct report *report)
{
    bool is_empty =
        !report->bad_frees.count && !report->warnings.all.count && !report->options->shows_usage;
    for (enum list_kind list = 0; list < LISTS; list++)
        ARRAY_EACH (entry, report->lists[list].entries)
            is_empty &= list == LIST_KNOWN && !entry->grown_from;
    return is_empty;
}

bool report_shows_site(const struct report *report, const struct snapshot_amount *amounts)
{
    return amount_has_any(amounts, report->options->shows_usage ? AMOUNT_TEMPORARY : AMOUNT_LIVE);
}

void report_name_all_sites(const struct report *report)
{
    ARRAY_EACH (share, report->profile->shares)
        if (report_shows_site(report, share->amounts))
            names_want_site(share->site);
    names_resolve(report->profile);
}
