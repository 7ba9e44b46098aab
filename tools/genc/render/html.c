/* A report as one page that loads nothing. The page, in page/, draws itself from embedded JSON. */
#include "tools/genc/render/render.h"
#include "tools/genc/render/values.h"
#include "tools/genc/support/clock.h"

#define EMBED(name, file)                                                                          \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" GENC_PAGE_FOLDER file "\"\n"             \
            ".byte 0\n.popsection");                                                               \
    extern __attribute__((visibility("hidden"))) const char(name)[]

EMBED(page_markup, "report.html");
EMBED(page_style, "report.css");
EMBED(page_common, "common.js");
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
    json_dump_callback(value, write_escaped, out, JSON_COMPACT | JSON_REAL_PRECISION(12));
    json_decref(value);
}

/* [module, offset, [function, file, line]...]. The frames below main() are left empty, since every
 * stack has them. */
static json_t *location_value(const struct location *location)
{
    json_int_t module = location->module ? (json_int_t)location->module->index : -1;
    json_t *value = json_pack("[Io]", module, values_hex(location->address));
    ARRAY_EACH (frame, location->frames)
        if (!frame->startup)
            json_array_append_new(
                value, json_pack("[s?s?I]", frame->function, frame->file, (json_int_t)frame->line));
    return value;
}

static json_t *stack_value(const struct site *site)
{
    json_t *stack = json_array();
    for (size_t i = 0; i < site->depth; i++)
        json_array_append_new(stack, json_integer((json_int_t)site->stack[i]->index));
    return stack;
}

/* [id, stack, then bytes and blocks for each kind of amount] */
static json_t *site_value(const struct site *site)
{
    json_t *value = json_pack("[oo]", values_site_id(site), stack_value(site));
    for (int kind = 0; kind < AMOUNT_KINDS; kind++) {
        json_array_append_new(value, json_integer((json_int_t)site->amounts[kind].bytes));
        json_array_append_new(value, json_integer((json_int_t)site->amounts[kind].blocks));
    }
    return value;
}

/* [[seconds, heap, used, lost]...] */
static json_t *timeline_value(const struct process *process)
{
    json_t *points = json_array();
    ARRAY_EACH (sample, process->samples)
        json_array_append_new(points, json_pack("[fIII]", clock_seconds(sample->elapsed_ns),
                                                (json_int_t)sample->heap_bytes,
                                                (json_int_t)sample->used_bytes,
                                                (json_int_t)sample->lost_bytes));
    return points;
}

static json_t *overview_value(const struct report *report)
{
    const struct profile *profile = report->profile;
    json_t *modules = json_array(), *timelines = json_array(), *bad_frees = json_array();
    ARRAY_EACH (module, profile->modules)
        json_array_append_new(modules, json_pack("[ss]", (*module)->path, (*module)->build_id));
    ARRAY_EACH (process, profile->processes)
        json_array_append_new(timelines, timeline_value(process));
    ARRAY_EACH (bad, profile->bad_frees) {
        json_t *value = values_bad_free(bad);
        json_object_set_new(value, "stack", stack_value(bad->call));
        json_object_set_new(value, "allocation", stack_value(bad->allocation));
        json_array_append_new(bad_frees, value);
    }
    return json_pack("{so so so so}", "summary", values_summary(report), "modules", modules,
                     "timelines", timelines, "badFrees", bad_frees);
}

static void write_data(FILE *out, const struct report *report)
{
    write_value(out, "{\"overview\":", overview_value(report));
    fputs(",\n\"locations\":[", out);
    ARRAY_EACH (location, report->profile->locations)
        write_value(out, (*location)->index ? ",\n" : "", location_value(*location));
    fputs("],\n\"sites\":[", out);
    const char *separator = "";
    ARRAY_EACH (site, report->profile->sites) {
        if (report_shows_site(*site)) {
            write_value(out, separator, site_value(*site));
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
    fprintf(out, "</script>\n<script>\n%s%s%s%s</script>\n", page_common, page_flame, page_timeline,
            page_main);
}
