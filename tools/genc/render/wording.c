#include "tools/genc/render/wording.h"

#include <inttypes.h>

enum { LISTED_PROGRAMS = 8, LISTED_PIDS = 4 };

struct words wording_amount(struct snapshot_amount amount)
{
    return units_amount((int64_t)amount.bytes, (int64_t)amount.blocks);
}

char *wording_entry(const struct entry *entry)
{
    static const char *const openings[AMOUNT_KINDS] = {
        [AMOUNT_DIRECT] = "Direct leak of",       [AMOUNT_INDIRECT] = "Indirect leak of",
        [AMOUNT_RECLAIMED] = "Reclaimed leak of", [AMOUNT_KNOWN] = "Known leak of",
        [AMOUNT_LIVE] = "Still reachable:",       [AMOUNT_PEAK] = "At the peak:",
        [AMOUNT_ALLOCATED] = "Allocated:",        [AMOUNT_TEMPORARY] = "Temporary:"};
    struct words amount = wording_amount(entry->amount);
    if (entry->kind == AMOUNT_ENCODED)
        return formatted("Held by an encoded pointer (%s): %s", entry->site->encodings ?: "unknown",
                         amount.text);
    return concat(openings[entry->kind], " ", amount.text, NULL);
}

char *wording_bad_free(const struct bad_free_group *group)
{
    static const char *const kinds[SNAPSHOT_FREE_KINDS] = {
        [SNAPSHOT_FREE_DOUBLE] = "Double free",
        [SNAPSHOT_FREE_INTERIOR] = "Invalid free of an interior pointer",
        [SNAPSHOT_FREE_FOREIGN] = "Invalid free of a foreign pointer"};
    return formatted("%s, %s", kinds[group->first->kind],
                     units_count((int64_t)group->count, "time").text);
}

static int compare_names(const struct process *a, const struct process *b)
{
    return strcmp(basename(a->executable), basename(b->executable));
}

static int by_name_and_start(const void *left, const void *right)
{
    const struct process *const *a = left, *const *b = right;
    return compare_names(*a, *b) ?: ORDER(*a, *b);
}

/* Frees the list. */
static char *describe(process_list *list, bool has_pids)
{
    ARRAY_SORT(*list, by_name_and_start);
    char *text = xstrdup(""), number[32];
    size_t programs = 0;
    for (size_t first = 0, end; first < list->count; first = end) {
        for (end = first;
             end < list->count && !compare_names(list->items[first], list->items[end]);)
            end++;
        if (programs++ >= LISTED_PROGRAMS)
            continue;
        text =
            reconcat(text, text, first ? ", " : "", basename(list->items[first]->executable), NULL);
        for (size_t i = first; has_pids && i < end && i <= first + LISTED_PIDS; i++) {
            if (i < first + LISTED_PIDS)
                snprintf(number, sizeof number, "%s%" PRIu32 "%s", i == first ? " (pid " : ", ",
                         list->items[i]->record.pid, i + 1 == end ? ")" : "");
            else
                snprintf(number, sizeof number, " and %zu more)", end - i);
            text = reconcat(text, text, number, NULL);
        }
    }
    if (programs > LISTED_PROGRAMS)
        text = reconcat(text, text, " and ",
                        units_count((int64_t)programs - LISTED_PROGRAMS, "other").text, NULL);
    free(list->items);
    return text;
}

char *wording_processes(const process_list *processes)
{
    process_list list = {0};
    ARRAY_EACH (process, *processes)
        ARRAY_PUSH(list, *process);
    return describe(&list, true);
}

char *wording_entry_processes(const struct profile *profile, const struct entry *entry)
{
    if (profile->processes.count == 1)
        return xstrdup(basename(profile->processes.items->executable));
    process_list list = {0};
    EACH_SHARE (share, profile, entry->site)
        if (share->amounts[entry->kind].blocks)
            ARRAY_PUSH(list, &profile->processes.items[share->process]);
    return describe(&list, true);
}

char *wording_bad_free_processes(const struct profile *profile, const struct bad_free_group *group)
{
    process_list list = {0};
    for (const struct bad_free *bad = group->first; bad < group->end; bad++)
        if (bad == group->first || bad[-1].process != bad->process)
            ARRAY_PUSH(list, &profile->processes.items[bad->process]);
    return describe(&list, profile->processes.count > 1);
}

char *wording_left_out_programs(const struct profile *profile)
{
    process_list list = {0};
    ARRAY_EACH (process, profile->processes)
        if (process->is_left_out)
            ARRAY_PUSH(list, process);
    return describe(&list, false);
}
