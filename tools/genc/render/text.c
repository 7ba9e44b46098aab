/* Results for a terminal. */
#include "tools/genc/render/render.h"
#include "tools/genc/render/stacks.h"
#include "tools/genc/render/wording.h"
#include "tools/genc/support/clock.h"

#include <inttypes.h>

enum { LISTED_PROCESSES = 8, LISTED_WARNINGS = 20, LISTED_PATHS = 3, COMMAND_BYTES = 120 };

static void write_omitted(FILE *out, size_t count, const char *noun)
{
    if (count)
        fprintf(out, "Not shown: %s; --limit 0 shows all.\n\n",
                units_count((int64_t)count, noun).text);
}

static void write_process(FILE *out, const struct process *process)
{
    static const char *const moments[SNAPSHOT_CAUSES] = {
        [SNAPSHOT_AT_EXIT] = "at exit",           [SNAPSHOT_AT_SIGNAL] = "at a fatal signal",
        [SNAPSHOT_AT_EXEC] = "at exec",           [SNAPSHOT_PERIODIC] = "while running",
        [SNAPSHOT_REQUESTED] = "while running",   [SNAPSHOT_FROM_API] = "at its own request",
        [SNAPSHOT_COUNTERS_ONLY] = "for counters"};
    size_t length = strnlen(process->command, COMMAND_BYTES);
    while ((process->command[length] & 0xc0) == 0x80) /* Inside a UTF-8 character. */
        length--;
    fprintf(out, "genc: process %" PRIu32, process->record.pid);
    if (moments[process->record.cause])
        fprintf(out, " %s, after %.2f s", moments[process->record.cause],
                clock_seconds(process->record.elapsed_ns));
    fprintf(out, ": %.*s%s\n", (int)length, process->command,
            process->command[length] ? "..." : "");
}

static void write_processes(FILE *out, const struct profile *profile)
{
    size_t count = 0;
    ARRAY_EACH (process, profile->processes)
        if (!process->is_left_out && count++ < LISTED_PROCESSES)
            write_process(out, process);
    if (count > LISTED_PROCESSES)
        fprintf(out, "genc: and %zu more\n", count - LISTED_PROCESSES);
    if (count)
        fputc('\n', out);
}

/* Frees `processes`. */
static void end_with_processes(FILE *out, char *processes)
{
    fputs("  In ", out);
    fputs(processes, out);
    fputs("\n\n", out);
    free(processes);
}

static void write_entry(struct stack_writer *writer, const struct entry *entry)
{
    const struct site *site = entry->site;
    char *what = wording_entry(entry);
    fprintf(writer->out, "%s, site %08" PRIx32, what, site->id);
    free(what);
    if (entry->kind == AMOUNT_INDIRECT && site->direct_site && site->direct_site != site)
        fprintf(writer->out, ", behind site %08" PRIx32, site->direct_site->id);
    if (entry->grown_from)
        fprintf(writer->out, ", grown from %s",
                units_count((int64_t)entry->grown_from, "block").text);
    fputs(":\n", writer->out);
    stacks_write(writer, site);
    end_with_processes(writer->out, wording_entry_processes(writer->profile, entry));
}

/* Known leaks are listed only if they have grown. */
static void write_list(struct stack_writer *writer, const struct report *report,
                       enum list_kind kind)
{
    static const char *const headings[LISTS] = {
        [LIST_ENCODED] = "Not leaks, but held only by encoded, tagged or packed pointers",
        [LIST_REACHABLE] = "Not leaks, but never freed",
        [LIST_PEAK] = "What held the heap at its peak",
        [LIST_ALLOCATED] = "What allocates most often",
        [LIST_TEMPORARY] = "What makes temporary blocks, freed before the next allocation"};
    const struct listing *list = &report->lists[kind];
    if (list->entries.count && headings[kind])
        fprintf(writer->out, "== %s ==\n\n", headings[kind]);
    ARRAY_EACH (entry, list->entries)
        if (kind != LIST_KNOWN || entry->grown_from)
            write_entry(writer, entry);
    if (kind != LIST_KNOWN)
        write_omitted(writer->out, list->omitted, headings[kind] ? "smaller site" : "smaller leak");
}

static void write_bad_free(struct stack_writer *writer, const struct bad_free_group *group)
{
    char *what = wording_bad_free(group);
    fprintf(writer->out, "%s, from:\n", what);
    free(what);
    stacks_write(writer, group->first->call);
    if (group->first->allocation->depth) {
        fputs("  The block was allocated from:\n", writer->out);
        stacks_write(writer, group->first->allocation);
    }
    end_with_processes(writer->out, wording_bad_free_processes(writer->profile, group));
}

static void write_suppressed(FILE *out, const struct report *report)
{
    if (!report->suppressed.blocks)
        return;
    fputs("Suppressed:\n", out);
    ARRAY_EACH (rule, report->options->rules)
        if (rule->matched.blocks)
            fprintf(out, "    %s by %s%s\n", wording_amount(rule->matched).text,
                    rule->pattern ? "leak:" : "the rule ", rule->pattern ?: rule->valgrind.name);
    fputc('\n', out);
}

static void write_warnings(FILE *out, const struct report *report)
{
    size_t count = report->warnings.all.count;
    for (size_t i = 0; i < count && i < LISTED_WARNINGS; i++)
        fprintf(out, "WARNING: %s\n", report->warnings.all.items[i].text);
    if (count > LISTED_WARNINGS)
        fprintf(out, "WARNING: and %zu more, which --format json lists\n", count - LISTED_WARNINGS);
    if (count)
        fputc('\n', out);
}

static void write_total(FILE *out, const char *label, struct snapshot_amount amount)
{
    if (amount.blocks)
        fprintf(out, "  %s: %s\n", label, wording_amount(amount).text);
}

static void write_leak_totals(FILE *out, const struct report *report)
{
    static const char *const labels[] = {[AMOUNT_DIRECT] = "  directly",
                                         [AMOUNT_INDIRECT] = "  indirectly",
                                         [AMOUNT_RECLAIMED] = "  and reclaimed",
                                         [AMOUNT_ENCODED] = "held by encoded pointers",
                                         [AMOUNT_KNOWN] = "known from the baseline",
                                         [AMOUNT_LIVE] = "still reachable"};
    for (size_t kind = 0; kind < ARRAY_SIZE(labels); kind++)
        write_total(out, labels[kind], report->totals[kind]);
    if (report->unseen_known)
        fprintf(out, "  in the baseline, but not seen: %s\n",
                units_count((int64_t)report->unseen_known, "leak").text);
}

static void write_usage_totals(FILE *out, const struct report *report)
{
    const struct profile *profile = report->profile;
    if (profile->processes.count == 1)
        fprintf(out, "  reached after %.2f s\n", clock_seconds(profile->processes.items->peak_ns));
    else
        fputs("  with each process at its own peak\n", out);
    write_total(out, "allocated", report->totals[AMOUNT_ALLOCATED]);
    write_total(out, "temporary", report->totals[AMOUNT_TEMPORARY]);
    write_total(out, "lost", amount_lost(report->totals));
}

static void write_summary(FILE *out, const struct report *report)
{
    bool is_usage = report->options->shows_usage;
    fprintf(
        out, "SUMMARY: %s %s%s", is_usage ? "a peak of" : "lost",
        wording_amount(is_usage ? report->totals[AMOUNT_PEAK] : amount_lost(report->totals)).text,
        report->is_estimate ? " (estimated from sampled stacks)" : "");
    if (*report->troubles)
        fprintf(out, " (%s%s)", report->is_complete ? "" : "INCOMPLETE: ", report->troubles);
    fputc('\n', out);
    (is_usage ? write_usage_totals : write_leak_totals)(out, report);
    if (report->left_out_processes) {
        char *programs = wording_left_out_programs(report->profile);
        fprintf(out, "  left out: %zu of %zu processes, which lost %s: %s\n",
                report->left_out_processes, report->profile->processes.count,
                wording_amount(report->left_out).text, programs);
        free(programs);
    }
}

void text_write_report(FILE *out, const struct report *report)
{
    struct stack_writer writer = stacks_begin(out, report->profile);
    write_processes(out, report->profile);
    write_list(&writer, report, LIST_LEAKS);
    ARRAY_EACH (group, report->bad_frees)
        write_bad_free(&writer, group);
    for (enum list_kind kind = LIST_KNOWN; kind < LISTS; kind++)
        write_list(&writer, report, kind);
    stacks_end(&writer);
    write_suppressed(out, report);
    write_warnings(out, report);
    write_summary(out, report);
}

static void write_change(FILE *out, const char *label, struct snapshot_amount change)
{
    if (change.bytes || change.blocks)
        fprintf(out, "  %s: %s%s\n", label, (int64_t)change.bytes > 0 ? "+" : "",
                wording_amount(change).text);
}

static void write_changes(FILE *out, const struct snapshot_amount *amounts)
{
    write_change(out, "lost", amount_lost(amounts));
    write_change(out, "held by encoded pointers", amounts[AMOUNT_ENCODED]);
    write_change(out, "still reachable", amounts[AMOUNT_LIVE]);
}

void text_write_growth(FILE *out, const struct growth *growth)
{
    struct stack_writer writer = stacks_begin(out, growth->profile);
    ARRAY_EACH (grown, growth->sites) {
        fprintf(out, "Site %08" PRIx32 " grew by %s\n", grown->site->id,
                units_size((int64_t)grown->measured.bytes).text);
        write_changes(out, grown->site->amounts);
        stacks_write(&writer, grown->site);
        end_with_processes(out, wording_processes(&grown->processes));
    }
    write_omitted(out, growth->omitted_sites, "smaller site");
    stacks_end(&writer);
    fprintf(out, "SUMMARY: %s grew",
            units_count((int64_t)(growth->sites.count + growth->omitted_sites), "site").text);
    if (growth->elapsed_ns)
        fprintf(out, " in %.2f s", clock_seconds(growth->elapsed_ns));
    fputc('\n', out);
    write_changes(out, growth->totals);
}

static void write_root(struct stack_writer *writer, const struct path *path)
{
    static const char *const kinds[SNAPSHOT_ROOT_KINDS] = {
        [SNAPSHOT_ROOT_REGISTERS] = "the registers",
        [SNAPSHOT_ROOT_STACK] = "the stack",
        [SNAPSHOT_ROOT_TLS] = "the thread-local storage",
        [SNAPSHOT_ROOT_MODULE] = "the global",
        [SNAPSHOT_ROOT_MAPPING] = "mapped memory",
        [SNAPSHOT_ROOT_KERNEL] = "a value that the kernel holds",
        [SNAPSHOT_ROOT_IGNORED] = "a block that the program asked genc to ignore"};
    const struct root *root = path->root;
    FILE *out = writer->out;
    fprintf(out, "  Kept by %s", kinds[root->kind]);
    if (root->tid)
        fprintf(out, " of thread %" PRIu32, root->tid);
    if (root->kind == SNAPSHOT_ROOT_MAPPING)
        fprintf(out, " at 0x%" PRIx64, root->address);
    if (*root->name)
        fprintf(out, " (%s)", root->name);
    if (writer->profile->processes.count > 1)
        fprintf(out, " [process %" PRIu32 "]", root->pid);
    const struct location *location = root->location;
    if (!location) {
        fputc('\n', out);
        return;
    }
    const struct frame *frame = &location->frames.items[location->frames.count - 1];
    if (!location->is_data || !frame->function) {
        fputs(location->is_data ? " " : ", in the frame of ", out);
        stacks_write_frame(writer, location, frame);
        return;
    }
    fprintf(out, " %s", frame->function);
    if (!path->has_many_roots && location->address != location->symbol_start)
        fprintf(out, "+%" PRIu64, location->address - location->symbol_start);
    fprintf(out, " in %s\n", basename(location->module->path));
}

static void write_path(struct stack_writer *writer, const struct path *path)
{
    write_root(writer, path);
    for (size_t i = 0; i < path->steps.count; i++) {
        const struct step *step = &path->steps.items[i];
        bool is_last = i + 1 == path->steps.count;
        fprintf(writer->out, "    -> %s of ", wording_amount(step->held).text);
        if (is_last)
            fputs("this site", writer->out);
        else
            fprintf(writer->out, "site %08" PRIx32, step->site->id);
        fprintf(writer->out, ", retaining %s\n", wording_amount(step->retained).text);
        if (!is_last)
            stacks_write_top(writer, step->site);
    }
}

void text_write_retention(FILE *out, const struct retention *retention)
{
    struct stack_writer writer = stacks_begin(out, retention->profile);
    ARRAY_EACH (retained, retention->sites) {
        fprintf(out, "Site %08" PRIx32 " has %s still reachable:\n", retained->site->id,
                wording_amount(retained->site->amounts[AMOUNT_LIVE]).text);
        stacks_write(&writer, retained->site);
        for (size_t i = 0; i < retained->paths.count && i < LISTED_PATHS; i++)
            write_path(&writer, &retained->paths.items[i]);
        if (retained->paths.count > LISTED_PATHS)
            fprintf(
                out, "  and %s, which --format json lists\n",
                units_count((int64_t)retained->paths.count - LISTED_PATHS, "smaller path").text);
        if (!retained->paths.count)
            fputs("  The snapshot records no path to these blocks.\n", out);
        fputc('\n', out);
    }
    stacks_end(&writer);
    write_omitted(out, retention->omitted_sites, "smaller site");
}
