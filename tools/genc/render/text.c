/* Results for a terminal. */
#include "tools/genc/profile/names.h"
#include "tools/genc/render/render.h"
#include "tools/genc/support/clock.h"
#include "tools/genc/support/units.h"

#include <inttypes.h>

enum { LISTED_PROCESSES = 8, LISTED_PATHS = 3, STEP_FRAMES = 3, COMMAND_BYTES = 120 };

struct page {
    FILE *out;
    const struct profile *profile;
    bool *lacks_lines; /* by module: its offsets were printed, so its build id is needed */
};

static struct page page_begin(FILE *out, const struct profile *profile)
{
    return (struct page){out, profile, XCNEWVEC(bool, profile->modules.count)};
}

static void write_modules_and_end(struct page *page)
{
    bool any = false;
    ARRAY_EACH (module, page->profile->modules) {
        if (!page->lacks_lines[(*module)->index])
            continue;
        fprintf(page->out, "%s    %s (build id %s)\n",
                any ? "" : "Modules with frames that lack debug information:\n", (*module)->path,
                *(*module)->build_id ? (*module)->build_id : "none");
        any = true;
    }
    if (any)
        fputc('\n', page->out);
    free(page->lacks_lines);
}

static struct words amount_words(struct snapshot_amount amount)
{
    return units_amount((int64_t)amount.bytes, (int64_t)amount.blocks);
}

static void write_frame(struct page *page, const struct location *location,
                        const struct frame *frame)
{
    fputs(names_function(location, frame), page->out);
    if (frame->file)
        fprintf(page->out, " %s:%u", frame->file, frame->line);
    else if (frame->function)
        fprintf(page->out, " (%s)", names_offset(location));
    if (frame->inlined)
        fputs(" (inlined)", page->out);
    if (!frame->file && !frame->startup && location->module)
        page->lacks_lines[location->module->index] = true;
    fputc('\n', page->out);
}

static void write_frames(struct page *page, const struct site *site, int indent, size_t depth)
{
    if (!site->depth)
        fprintf(page->out,
                "%*sno stack was recorded; start the program with genc run --stacks all\n", indent,
                "");
    size_t number = 0;
    for (size_t i = 0; i < site->depth && i < depth; i++) {
        ARRAY_EACH (frame, site->stack[i]->frames) {
            if (frame->startup && depth < SIZE_MAX)
                return;
            fprintf(page->out, "%*s#%zu ", indent, "", number++);
            write_frame(page, site->stack[i], frame);
        }
    }
}

static void write_stack(struct page *page, const struct site *site)
{
    write_frames(page, site, 4, SIZE_MAX);
    fputc('\n', page->out);
}

static void write_omitted(FILE *out, size_t count, const char *noun)
{
    if (count)
        fprintf(out, "Not shown: %s; --limit 0 shows all.\n\n",
                units_count((int64_t)count, noun).text);
}

static void write_processes(FILE *out, const struct profile *profile)
{
    static const char *const moments[SNAPSHOT_CAUSES] = {
        [SNAPSHOT_AT_EXIT] = "at exit",           [SNAPSHOT_AT_SIGNAL] = "at a fatal signal",
        [SNAPSHOT_AT_EXEC] = "at exec",           [SNAPSHOT_PERIODIC] = "while running",
        [SNAPSHOT_REQUESTED] = "while running",   [SNAPSHOT_FROM_API] = "at its own request",
        [SNAPSHOT_COUNTERS_ONLY] = "for counters"};
    for (size_t i = 0; i < profile->processes.count && i < LISTED_PROCESSES; i++) {
        const struct process *process = &profile->processes.items[i];
        size_t length = strnlen(process->command, COMMAND_BYTES);
        while ((process->command[length] & 0xc0) == 0x80) /* Inside a UTF-8 character. */
            length--;
        fprintf(out, "genc: process %" PRIu32 " %s, after %.2f s: %.*s%s\n", process->record.pid,
                moments[process->record.cause], clock_seconds(process->record.elapsed_ns),
                (int)length, process->command, process->command[length] ? "..." : "");
    }
    if (profile->processes.count > LISTED_PROCESSES)
        fprintf(out, "genc: and %zu more\n", profile->processes.count - LISTED_PROCESSES);
    fputc('\n', out);
}

static void write_bad_free(struct page *page, const struct bad_free *bad)
{
    static const char *const kinds[SNAPSHOT_FREE_KINDS] = {
        [SNAPSHOT_FREE_DOUBLE] = "Double free",
        [SNAPSHOT_FREE_INTERIOR] = "Invalid free of an interior pointer",
        [SNAPSHOT_FREE_FOREIGN] = "Invalid free of a foreign pointer"};
    fprintf(page->out, "%s, %s, from:\n", kinds[bad->kind],
            units_count((int64_t)bad->count, "time").text);
    if (bad->allocation->depth) {
        write_frames(page, bad->call, 4, SIZE_MAX);
        fputs("  The block was allocated from:\n", page->out);
    }
    write_stack(page, bad->allocation->depth ? bad->allocation : bad->call);
}

static void write_suppressed(FILE *out, const struct report *report)
{
    if (!report->suppressed.blocks)
        return;
    fputs("Suppressed:\n", out);
    ARRAY_EACH (rule, *report->rules)
        if (rule->matched.blocks)
            fprintf(out, "    %s by leak:%s\n", amount_words(rule->matched).text, rule->pattern);
    fputc('\n', out);
}

static void write_summary(FILE *out, const struct report *report)
{
    static const char *const labels[AMOUNT_KINDS] = {[AMOUNT_DIRECT] = "directly:",
                                                     [AMOUNT_INDIRECT] = "indirectly:",
                                                     [AMOUNT_RECLAIMED] = "and reclaimed:",
                                                     [AMOUNT_LIVE] = "still reachable:"};
    fprintf(out, "SUMMARY: lost %s%s%s\n", amount_words(amount_lost(report->totals)).text,
            report->is_estimate ? " (estimated from sampled stacks)" : "",
            report->is_complete ? "" : " (INCOMPLETE: a process could not be checked)");
    for (int kind = 0; kind < AMOUNT_KINDS; kind++)
        if (report->totals[kind].blocks)
            fprintf(out, "%*s%s %s\n", kind == AMOUNT_LIVE ? 2 : 4, "", labels[kind],
                    amount_words(report->totals[kind]).text);
}

void text_write_report(FILE *out, const struct report *report)
{
    static const char *const kinds[] = {[AMOUNT_DIRECT] = "Direct",
                                        [AMOUNT_INDIRECT] = "Indirect",
                                        [AMOUNT_RECLAIMED] = "Reclaimed"};
    struct page page = page_begin(out, report->profile);
    write_processes(out, report->profile);
    ARRAY_EACH (leak, report->leaks) {
        fprintf(out, "%s leak of %s, site %08" PRIx32, kinds[leak->kind],
                amount_words(leak->site->amounts[leak->kind]).text, leak->site->id);
        if (leak->direct_site && leak->direct_site != leak->site)
            fprintf(out, ", behind site %08" PRIx32, leak->direct_site->id);
        fputs(":\n", out);
        write_stack(&page, leak->site);
    }
    write_omitted(out, report->omitted_leaks, "smaller leak");
    ARRAY_EACH (bad, report->profile->bad_frees)
        write_bad_free(&page, bad);
    write_modules_and_end(&page);
    write_suppressed(out, report);
    write_summary(out, report);
}

static void write_change(FILE *out, const char *label, struct snapshot_amount change)
{
    if (change.bytes || change.blocks)
        fprintf(out, "  %s: %s%s\n", label, (int64_t)change.bytes > 0 ? "+" : "",
                amount_words(change).text);
}

static void write_changes(FILE *out, const struct snapshot_amount *amounts)
{
    write_change(out, "lost", amount_lost(amounts));
    write_change(out, "still reachable", amounts[AMOUNT_LIVE]);
}

void text_write_growth(FILE *out, const struct growth *growth)
{
    struct page page = page_begin(out, growth->profile);
    ARRAY_EACH (grown, growth->sites) {
        fprintf(out, "Site %08" PRIx32 " grew by %s\n", grown->site->id,
                units_size((int64_t)grown->measured.bytes).text);
        write_changes(out, grown->site->amounts);
        write_stack(&page, grown->site);
    }
    write_omitted(out, growth->omitted_sites, "smaller site");
    write_modules_and_end(&page);
    fprintf(out, "SUMMARY: %s grew",
            units_count((int64_t)(growth->sites.count + growth->omitted_sites), "site").text);
    if (growth->elapsed_ns)
        fprintf(out, " in %.2f s", clock_seconds(growth->elapsed_ns));
    fputc('\n', out);
    write_changes(out, growth->totals);
}

static void write_root(struct page *page, const struct path *path)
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
    FILE *out = page->out;
    fprintf(out, "  Kept by %s", kinds[root->kind]);
    if (root->tid)
        fprintf(out, " of thread %" PRIu32, root->tid);
    if (root->kind == SNAPSHOT_ROOT_MAPPING)
        fprintf(out, " at 0x%" PRIx64, root->address);
    if (*root->name)
        fprintf(out, " (%s)", root->name);
    if (page->profile->processes.count > 1)
        fprintf(out, " [process %" PRIu32 "]", root->pid);
    const struct location *location = root->location;
    if (!location) {
        fputc('\n', out);
        return;
    }
    const struct frame *frame = &location->frames.items[location->frames.count - 1];
    if (!location->is_data || !frame->function) {
        fputs(location->is_data ? " " : ", in the frame of ", out);
        write_frame(page, location, frame);
        return;
    }
    fprintf(out, " %s", frame->function);
    if (!path->has_many_roots && location->address != location->variable_start)
        fprintf(out, "+%" PRIu64, location->address - location->variable_start);
    fprintf(out, " in %s\n", basename(location->module->path));
}

static void write_path(struct page *page, const struct path *path)
{
    write_root(page, path);
    for (size_t i = 0; i < path->steps.count; i++) {
        const struct step *step = &path->steps.items[i];
        bool is_last = i + 1 == path->steps.count;
        fprintf(page->out, "    -> %s of ", amount_words(step->held).text);
        if (is_last)
            fputs("this site", page->out);
        else
            fprintf(page->out, "site %08" PRIx32, step->site->id);
        fprintf(page->out, ", retaining %s\n", amount_words(step->retained).text);
        if (!is_last)
            write_frames(page, step->site, 9, STEP_FRAMES);
    }
}

void text_write_retention(FILE *out, const struct retention *retention)
{
    struct page page = page_begin(out, retention->profile);
    ARRAY_EACH (kept, retention->sites) {
        fprintf(out, "Site %08" PRIx32 " has %s still reachable:\n", kept->site->id,
                amount_words(kept->site->amounts[AMOUNT_LIVE]).text);
        write_frames(&page, kept->site, 4, SIZE_MAX);
        for (size_t i = 0; i < kept->paths.count && i < LISTED_PATHS; i++)
            write_path(&page, &kept->paths.items[i]);
        if (kept->paths.count > LISTED_PATHS)
            fprintf(out, "  and %s, which --format json lists\n",
                    units_count((int64_t)kept->paths.count - LISTED_PATHS, "smaller path").text);
        if (!kept->paths.count)
            fputs("  The snapshot records no path to these blocks.\n", out);
        fputc('\n', out);
    }
    write_modules_and_end(&page);
    write_omitted(out, retention->omitted_sites, "smaller site");
}
