/* A report as one page that loads nothing. The page, in page/, draws itself from embedded JSON. */
#include "tools/genc/profile/names.h"
#include "tools/genc/render/render.h"
#include "tools/genc/render/values.h"
#include "tools/genc/render/wording.h"
#include "tools/genc/support/clock.h"

#define EMBED(name, file)                                                                          \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" GENC_PAGE_FOLDER file "\"\n"             \
            ".byte 0\n.popsection");                                                               \
    extern __attribute__((visibility("hidden"))) const char(name)[]

EMBED(page_markup, "report.html");
EMBED(page_style, "report.css");
EMBED(page_common, "common.js");
EMBED(page_data, "data.js");
EMBED(page_sites, "sites.js");
EMBED(page_flame, "flame.js");
EMBED(page_timeline, "timeline.js");
EMBED(page_main, "report.js");

/* In JSON a < can only be inside a string. Escaped, it can neither end the script element nor open
 * a comment in it. */
static int write_escaped(const char *text, size_t count, void *out)
{
    for (size_t i = 0; i < count; i++) {
        if (text[i] == '<')
            fputs("\\u003c", out);
        else
            putc_unlocked(text[i], out);
    }
    return 0;
}

/* Consumes `value`. */
static void write_value(FILE *out, const char *before, json_t *value)
{
    fputs(before, out);
    json_dump_callback(value, write_escaped, out,
                       JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(12));
    json_decref(value);
}

/* [module, offset, [function, file, line, short name if it differs]...]. The frames below main()
 * are left out, since every stack has them. */
static json_t *location_value(const struct location *location)
{
    json_int_t module = location->module ? (json_int_t)location->module->index : -1;
    json_t *value = json_pack("[Io]", module, values_hex(location->address));
    ARRAY_EACH (frame, location->frames) {
        bool is_cut = frame->function && strcmp(frame->function, frame->short_name) != 0;
        if (!frame->startup)
            json_array_append_new(value, json_pack("[s?s?Is*]", frame->function, frame->file,
                                                   (json_int_t)frame->line,
                                                   is_cut ? frame->short_name : NULL));
    }
    return value;
}

/* [the number of the user's own frame, locations...] */
static void write_stack(FILE *out, const struct site *site)
{
    struct named_frame own = names_own_frame(site);
    size_t number = own.frame ? (size_t)(own.frame - own.location->frames.items) : 0;
    for (size_t i = 0; i < site->depth && site->stack[i] != own.location; i++)
        number += site->stack[i]->frames.items->startup ? 0 : site->stack[i]->frames.count;
    fputc('[', out);
    units_write(out, number);
    for (size_t i = 0; i < site->depth; i++) {
        fputc(',', out);
        units_write(out, site->stack[i]->index);
    }
    fputc(']', out);
}

/* [process, then kind, bytes and blocks for each amount that it has] */
static void write_share(FILE *out, const struct report *report, const struct share *share)
{
    fputs(",[", out);
    units_write(out, share->process);
    for (int kind = 0; kind < (report->options->shows_usage ? AMOUNT_KINDS : AMOUNT_PEAK); kind++) {
        uint64_t numbers[] = {(uint64_t)kind, share->amounts[kind].bytes,
                              share->amounts[kind].blocks};
        for (size_t i = 0; share->amounts[kind].blocks && i < ARRAY_SIZE(numbers); i++) {
            fputc(',', out);
            units_write(out, numbers[i]);
        }
    }
    fputc(']', out);
}

/* [id, stack, the direct site's id or 0, encodings or 0, shares...] */
static void write_site(FILE *out, const struct report *report, const struct site *site)
{
    fprintf(out, "[\"%08x\",", site->id);
    write_stack(out, site);
    if (site->direct_site && site->direct_site != site)
        fprintf(out, ",\"%08x\"", site->direct_site->id);
    else
        fputs(",0", out);
    if (site->encodings)
        write_value(out, ",", json_string(site->encodings));
    else
        fputs(",0", out);
    EACH_SHARE (share, report->profile, site)
        if (report_shows_site(report, share->amounts))
            write_share(out, report, share);
    fputc(']', out);
}

/* A point is [seconds, heap, used, lost, the most used since the point before]. */
static json_t *timeline_value(const struct process *process, uint64_t first_start_ns)
{
    json_t *points = json_array();
    ARRAY_EACH (sample, process->samples)
        if (!process->is_left_out)
            json_array_append_new(
                points, json_pack("[fIIII]", clock_seconds(sample->elapsed_ns),
                                  (json_int_t)sample->heap_bytes, (json_int_t)sample->used_bytes,
                                  (json_int_t)sample->lost_bytes, (json_int_t)sample->peak_bytes));
    return json_pack("{sf sb sb so}", "start",
                     clock_seconds(process->record.start_ns - first_start_ns), "isWhole",
                     process->version >= 3, "hasEnded", process->record.cause <= SNAPSHOT_AT_EXEC,
                     "points", points);
}

static json_t *overview_value(const struct report *report)
{
    const struct profile *profile = report->profile;
    json_t *modules = json_array(), *timelines = json_array(), *kinds = json_array();
    ARRAY_EACH (module, profile->modules)
        json_array_append_new(modules, json_pack("[ss]", (*module)->path, (*module)->build_id));
    uint64_t first_start_ns = UINT64_MAX;
    ARRAY_EACH (process, profile->processes)
        if (process->samples.count && !process->is_left_out &&
            process->record.start_ns < first_start_ns)
            first_start_ns = process->record.start_ns;
    ARRAY_EACH (process, profile->processes)
        json_array_append_new(timelines, timeline_value(process, first_start_ns));
    for (int kind = 0; kind < AMOUNT_KINDS; kind++)
        json_array_append_new(kinds, json_string(values_amount_names[kind]));
    return json_pack("{so so so so sb}", "summary", values_summary(report), "modules", modules,
                     "timelines", timelines, "kinds", kinds, "isProfile",
                     report->options->shows_usage);
}

/* [title, processes, stack, the stack of the allocation] */
static void write_bad_free(FILE *out, const struct report *report,
                           const struct bad_free_group *group)
{
    char *what = wording_bad_free(group),
         *where = wording_bad_free_processes(report->profile, group);
    write_value(out, group == report->bad_frees.items ? "[" : ",\n[", json_string(what));
    write_value(out, ",", json_string(where));
    free(what);
    free(where);
    fputc(',', out);
    write_stack(out, group->first->call);
    fputc(',', out);
    write_stack(out, group->first->allocation);
    fputc(']', out);
}

static void write_data(FILE *out, const struct report *report)
{
    write_value(out, "{\"overview\":", overview_value(report));
    fputs(",\n\"locations\":[", out);
    ARRAY_EACH (location, report->profile->locations)
        write_value(out, (*location)->index ? ",\n" : "", location_value(*location));
    fputs("],\n\"badFrees\":[", out);
    ARRAY_EACH (group, report->bad_frees)
        write_bad_free(out, report, group);
    fputs("],\n\"sites\":[", out);
    const char *separator = "";
    ARRAY_EACH (site, report->profile->sites) {
        if (report_shows_site(report, (*site)->amounts)) {
            fputs(separator, out);
            write_site(out, report, *site);
            separator = ",\n";
        }
    }
    fputs("]}", out);
}

void html_write_report(FILE *out, const struct report *report)
{
    fprintf(out, "%s<style>\n%s</style>\n", page_markup, page_style);
    fputs("<script id=\"data\" type=\"application/json\">", out);
    write_data(out, report);
    fprintf(out, "</script>\n<script>\n%s%s%s%s%s%s</script>\n", page_common, page_data, page_sites,
            page_flame, page_timeline, page_main);
}
