#include "tools/genc/render/values.h"

#include "tools/genc/support/clock.h"

#include <inttypes.h>

enum { JSON_REPORT_VERSION = 1 };

const char *const values_amount_names[AMOUNT_KINDS] = {[AMOUNT_DIRECT] = "direct",
                                                       [AMOUNT_INDIRECT] = "indirect",
                                                       [AMOUNT_RECLAIMED] = "reclaimed",
                                                       [AMOUNT_LIVE] = "reachable"};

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
        [SNAPSHOT_AT_EXIT] = "exit",          [SNAPSHOT_AT_SIGNAL] = "signal",
        [SNAPSHOT_AT_EXEC] = "exec",          [SNAPSHOT_PERIODIC] = "periodic",
        [SNAPSHOT_REQUESTED] = "request",     [SNAPSHOT_FROM_API] = "api",
        [SNAPSHOT_COUNTERS_ONLY] = "counters"};
    const struct snapshot_process *record = &process->record;
    return json_pack("{sI sI ss ss sf ss?}", "pid", (json_int_t)record->pid, "parent_pid",
                     (json_int_t)record->parent_pid, "command", process->command, "cause",
                     causes[record->cause], "elapsed_seconds", clock_seconds(record->elapsed_ns),
                     "failure", process->failure);
}

json_t *values_summary(const struct report *report)
{
    json_t *summary = json_pack("{si}", "version", JSON_REPORT_VERSION);
    values_add_amount(summary, "lost", amount_lost(report->totals));
    for (int kind = 0; kind < AMOUNT_KINDS; kind++)
        values_add_amount(summary, values_amount_names[kind], report->totals[kind]);
    values_add_amount(summary, "suppressed", report->suppressed);

    json_t *processes = json_array(), *rules = json_array();
    ARRAY_EACH (process, report->profile->processes)
        json_array_append_new(processes, process_value(process));
    ARRAY_EACH (rule, *report->rules)
        json_array_append_new(rules, values_add_amount(json_pack("{ss}", "pattern", rule->pattern),
                                                       "", rule->matched));
    json_t *rest =
        json_pack("{sb sb sI so so}", "estimated", report->is_estimate, "complete",
                  report->is_complete, "omitted_leaks", (json_int_t)report->omitted_leaks,
                  "processes", processes, "suppressions", rules);
    json_object_update(summary, rest);
    json_decref(rest);
    return summary;
}

json_t *values_bad_free(const struct bad_free *bad)
{
    static const char *const kinds[SNAPSHOT_FREE_KINDS] = {[SNAPSHOT_FREE_DOUBLE] = "double",
                                                           [SNAPSHOT_FREE_INTERIOR] = "interior",
                                                           [SNAPSHOT_FREE_FOREIGN] = "foreign"};
    return json_pack("{ss sI}", "kind", kinds[bad->kind], "count", (json_int_t)bad->count);
}
