#include "tools/genc/render/values.h"

#include "tools/genc/support/clock.h"

#include <inttypes.h>

enum { JSON_REPORT_VERSION = 1 };

const char *const values_amount_names[AMOUNT_KINDS] = {
    [AMOUNT_DIRECT] = "direct",       [AMOUNT_INDIRECT] = "indirect",
    [AMOUNT_RECLAIMED] = "reclaimed", [AMOUNT_ENCODED] = "encoded",
    [AMOUNT_KNOWN] = "known",         [AMOUNT_LIVE] = "reachable",
    [AMOUNT_PEAK] = "peak",           [AMOUNT_ALLOCATED] = "allocated",
    [AMOUNT_TEMPORARY] = "temporary"};

void values_write(FILE *out, json_t *value, size_t flags)
{
    json_dumpf(value, out, flags | JSON_REAL_PRECISION(12));
    json_decref(value);
}

json_t *values_add_amount(json_t *object, const char *prefix, struct snapshot_amount amount)
{
    char key[32];
    const char *separator = *prefix ? "_" : "";
    snprintf(key, sizeof key, "%s%sbytes", prefix, separator);
    json_object_set_new(object, key, json_integer((json_int_t)amount.bytes));
    snprintf(key, sizeof key, "%s%sblocks", prefix, separator);
    json_object_set_new(object, key, json_integer((json_int_t)amount.blocks));
    return object;
}

json_t *values_site_id(const struct site *site)
{
    return json_sprintf("%08" PRIx32, site->id);
}

json_t *values_hex(uint64_t number)
{
    return json_sprintf("0x%" PRIx64, number);
}

json_t *values_frames(const struct location *location)
{
    const struct module *module = location->module;
    json_t *array = json_array();
    ARRAY_EACH (frame, location->frames)
        json_array_append_new(
            array, json_pack("{ss? ss? so? sb ss? ss? so}", "function", frame->function, "file",
                             frame->file, "line", frame->line ? json_integer(frame->line) : NULL,
                             "inlined", frame->inlined, "module", module ? module->path : NULL,
                             "build_id", module && *module->build_id ? module->build_id : NULL,
                             "offset", values_hex(location->address)));
    return array;
}

static json_t *process_value(const struct process *process)
{
    static const char *const causes[SNAPSHOT_CAUSES] = {
        [SNAPSHOT_AT_EXIT] = "exit",           [SNAPSHOT_AT_SIGNAL] = "signal",
        [SNAPSHOT_AT_EXEC] = "exec",           [SNAPSHOT_PERIODIC] = "periodic",
        [SNAPSHOT_REQUESTED] = "request",      [SNAPSHOT_FROM_API] = "api",
        [SNAPSHOT_COUNTERS_ONLY] = "counters", [SNAPSHOT_UNCHECKED] = "unchecked"};
    const struct snapshot_process *record = &process->record;
    return json_pack("{sI sI ss ss ss ss? sf so* ss? ss? sb}", "pid", (json_int_t)record->pid,
                     "parent_pid", (json_int_t)record->parent_pid, "command", process->command,
                     "executable", process->executable, "cause", causes[record->cause], "signal",
                     record->signal ? warnings_signal_name(record->signal) : NULL,
                     "elapsed_seconds", clock_seconds(record->elapsed_ns), "peak_seconds",
                     record->is_profiled ? json_real(clock_seconds(process->peak_ns)) : NULL,
                     "failure", process->failure, "imprecision", process->imprecision, "left_out",
                     process->is_left_out);
}

static json_t *warnings_value(const struct warnings *warnings)
{
    static const char *const kinds[WARNING_KINDS] = {[WARNING_INCOMPLETE] = "incomplete",
                                                     [WARNING_SIGNAL] = "signal",
                                                     [WARNING_IMPRECISE] = "imprecise"};
    json_t *array = json_array();
    ARRAY_EACH (warning, warnings->all)
        json_array_append_new(
            array, json_pack("{ss ss}", "kind", kinds[warning->kind], "text", warning->text));
    return array;
}

json_t *values_summary(const struct report *report)
{
    json_t *summary =
        json_pack("{si ss}", "version", JSON_REPORT_VERSION, "verdict", report->verdict);
    values_add_amount(summary, "lost", amount_lost(report->totals));
    for (int kind = 0; kind < (report->options->shows_usage ? AMOUNT_KINDS : AMOUNT_PEAK); kind++)
        values_add_amount(summary, values_amount_names[kind], report->totals[kind]);
    values_add_amount(summary, "suppressed", report->suppressed);
    values_add_amount(summary, "left_out", report->left_out);

    json_t *processes = json_array(), *rules = json_array();
    ARRAY_EACH (process, report->profile->processes)
        json_array_append_new(processes, process_value(process));
    ARRAY_EACH (rule, report->options->rules) {
        json_t *value = json_pack("{ss}", "pattern", rule->pattern ?: rule->valgrind.name);
        json_array_append_new(rules, values_add_amount(value, "", rule->matched));
    }
    json_object_update_new(summary, json_pack("{sb sb so so so}", "estimated", report->is_estimate,
                                              "complete", report->is_complete, "warnings",
                                              warnings_value(&report->warnings), "processes",
                                              processes, "suppressions", rules));
    return summary;
}

json_t *values_process_name(const struct process *process)
{
    return json_pack("{sI ss}", "pid", (json_int_t)process->record.pid, "executable",
                     process->executable);
}

json_t *values_bad_free(const struct profile *profile, const struct bad_free_group *group)
{
    static const char *const kinds[SNAPSHOT_FREE_KINDS] = {[SNAPSHOT_FREE_DOUBLE] = "double",
                                                           [SNAPSHOT_FREE_INTERIOR] = "interior",
                                                           [SNAPSHOT_FREE_FOREIGN] = "foreign"};
    json_t *processes = json_array();
    for (const struct bad_free *bad = group->first; bad < group->end; bad++)
        if (bad == group->first || bad[-1].process != bad->process)
            json_array_append_new(processes,
                                  values_process_name(&profile->processes.items[bad->process]));
    return json_pack("{ss sI so}", "kind", kinds[group->first->kind], "count",
                     (json_int_t)group->count, "processes", processes);
}
