/* Processes' counters, as a table, JSON or Prometheus text, from one list. */
#include "tools/genc/render/render.h"
#include "tools/genc/support/clock.h"
#include "tools/genc/support/printable.h"
#include "tools/genc/support/units.h"

#include <inttypes.h>
#include <jansson.h>
#include <stddef.h>

/* An age is stored as the time of its event, which is 0 for never. */
enum unit { BYTES, EVENTS, NANOSECONDS, AGE };

#define FIELD(name) offsetof(struct snapshot_counters, name)

/* Names follow Prometheus's rules, by which only a counter's ends in _total. */
static const struct counter {
    size_t offset;
    enum unit unit;
    const char *heading;
    const char *name;
    const char *help;
} counters[] = {
    {FIELD(heap_bytes), BYTES, "HEAP", "heap_bytes", "Memory held from the kernel"},
    {FIELD(cache_bytes), BYTES, NULL, "cache_bytes", "Free slots in threads' caches"},
    {FIELD(free_bytes), BYTES, NULL, "free_bytes", "Other free memory that is resident"},
    {FIELD(table_bytes), BYTES, NULL, "table_bytes", "The allocator's own tables"},
    {FIELD(used_bytes), BYTES, "USED", "used_bytes", "Memory in allocated blocks"},
    {FIELD(eden_bytes), BYTES, "EDEN", "eden_bytes", "Blocks allocated since the last cycle"},
    {FIELD(survivor_bytes), BYTES, "SURVIVOR", "survivor_bytes",
     "Young blocks that survived a cycle"},
    {FIELD(old_bytes), BYTES, "OLD", "old_bytes", "Blocks in the old space"},
    {FIELD(lost_bytes), BYTES, "LOST", "lost_bytes",
     "Unreachable at the last cycle and still kept"},
    {FIELD(cycle_ns), AGE, "AGE", "cycle_age_seconds", "Since a cycle measured the generations"},
    {FIELD(lost_ns), AGE, NULL, "full_cycle_age_seconds",
     "Since losses of old blocks were measured"},
    {FIELD(skip_ns), AGE, NULL, "skip_age_seconds", "Since a cycle could not run"},
    {FIELD(reclaimed_total_bytes), BYTES, "RECLAIMED", "reclaimed_bytes_total", "Memory reclaimed"},
    {FIELD(promoted_total_bytes), BYTES, NULL, "promoted_bytes_total",
     "Memory promoted to the old space"},
    {FIELD(minor_cycles), EVENTS, "MINOR", "minor_cycles_total", "Minor cycles"},
    {FIELD(full_cycles), EVENTS, "FULL", "full_cycles_total", "Full cycles"},
    {FIELD(skipped_cycles), EVENTS, "SKIP", "skipped_cycles_total", "Cycles that could not run"},
    {FIELD(pause_total_ns), NANOSECONDS, "PAUSED", "pause_seconds_total", "Time spent in pauses"},
    {FIELD(pause_max_ns), NANOSECONDS, "LONGEST", "pause_max_seconds", "The longest pause"},
    {FIELD(pause_last_ns), NANOSECONDS, NULL, "pause_last_seconds", "The latest pause"},
    {FIELD(bad_frees), EVENTS, "BAD", "bad_frees_total",
     "Double, interior and foreign frees that were ignored"},
};

#define EACH_COUNTER(counter)                                                                      \
    for (const struct counter *(counter) = counters; (counter) < counters + ARRAY_SIZE(counters);  \
         (counter)++)

#define EACH_ANSWER(snapshot, all)                                                                 \
    ARRAY_EACH (snapshot, *(all))                                                                  \
        if ((snapshot)->process->cause != SNAPSHOT_UNCHECKED)

static uint64_t stored(const struct counter *counter, const struct snapshot *snapshot)
{
    return *(const uint64_t *)((const char *)&snapshot->counters + counter->offset);
}

/* What no cycle has measured is not given as zero. */
static bool is_known(const struct counter *counter, const struct snapshot *snapshot)
{
    if (counter->offset == FIELD(lost_bytes))
        return snapshot->counters.cycle_ns || snapshot->version < 3;
    return counter->unit != AGE || stored(counter, snapshot);
}

static double age_seconds(const struct snapshot *snapshot, uint64_t time_ns)
{
    uint64_t now_ns = snapshot->process->elapsed_ns;
    return clock_seconds(now_ns > time_ns ? now_ns - time_ns : 0);
}

static bool is_time(const struct counter *counter)
{
    return counter->unit == NANOSECONDS || counter->unit == AGE;
}

static double seconds_of(const struct counter *counter, const struct snapshot *snapshot)
{
    uint64_t value = stored(counter, snapshot);
    return counter->unit == AGE ? age_seconds(snapshot, value) : clock_seconds(value);
}

static int width_of(const struct counter *counter)
{
    return counter->unit == EVENTS ? 6 : 10;
}

static json_t *text_at(const struct snapshot *snapshot, uint32_t offset)
{
    char *text = printable(snapshot->text.items + offset);
    json_t *string = *text ? json_string(text) : json_null();
    free(text);
    return string;
}

/* Only the first word: arguments can hold secrets, and metrics travel. */
static json_t *program_of(const struct snapshot *snapshot)
{
    char *program = printable(snapshot->text.items + snapshot->process->command_text);
    json_t *string = json_stringn(program, strcspn(program, " "));
    free(program);
    return string;
}

void counters_write_heading(FILE *out)
{
    fprintf(out, "%7s %10s", "PID", "UPTIME");
    EACH_COUNTER (counter)
        if (counter->heading)
            fprintf(out, " %*s", width_of(counter), counter->heading);
    fputc('\n', out);
}

static void write_cell(FILE *out, const struct counter *counter, const struct snapshot *snapshot)
{
    uint64_t value = stored(counter, snapshot);
    int width = width_of(counter);
    if (!is_known(counter, snapshot))
        fprintf(out, " %*s", width, "?");
    else if (counter->unit == BYTES)
        fprintf(out, " %*s", width, units_size((int64_t)value).text);
    else if (counter->unit == EVENTS)
        fprintf(out, " %*" PRIu64, width, value);
    else if (counter->unit == AGE)
        fprintf(out, " %*.1f s", width - 2, seconds_of(counter, snapshot));
    else
        fprintf(out, " %*.1f ms", width - 3, (double)value / NS_PER_MS);
}

void counters_write_rows(FILE *out, const snapshots *all)
{
    EACH_ANSWER (snapshot, all) {
        fprintf(out, "%7" PRIu32 " %8.1f s", snapshot->process->pid,
                clock_seconds(snapshot->process->elapsed_ns));
        EACH_COUNTER (counter)
            if (counter->heading)
                write_cell(out, counter, snapshot);
        fputc('\n', out);
    }
}

static void write_note(FILE *out, const struct snapshot *snapshot, char *what, uint32_t reason)
{
    char *text = printable(snapshot->text.items + reason);
    if (*text)
        fprintf(out, "%7" PRIu32 " %s: %s\n", snapshot->process->pid, what, text);
    free(text);
    free(what);
}

void counters_write_notes(FILE *out, const snapshots *all)
{
    fputc('\n', out);
    EACH_ANSWER (snapshot, all) {
        const struct snapshot_counters *c = &snapshot->counters;
        uint64_t block_bytes = c->heap_bytes - c->cache_bytes - c->free_bytes - c->table_bytes;
        fprintf(out,
                "%7" PRIu32
                " holds %s of blocks, %s in threads' caches, %s free and %s of tables\n",
                snapshot->process->pid, units_size((int64_t)block_bytes).text,
                units_size((int64_t)c->cache_bytes).text, units_size((int64_t)c->free_bytes).text,
                units_size((int64_t)c->table_bytes).text);
        if (c->lost_ns && c->lost_ns != c->cycle_ns)
            fprintf(out, "%7" PRIu32 " last looked for losses among old blocks %.1f s ago\n",
                    snapshot->process->pid, age_seconds(snapshot, c->lost_ns));
        ARRAY_EACH (kept, snapshot->kept)
            write_note(out, snapshot, formatted("keeps %s", units_size((int64_t)kept->bytes).text),
                       kept->reason_text);
        write_note(out, snapshot, xstrdup("can reclaim nothing"), c->obstacle_text);
        write_note(out, snapshot,
                   formatted("skipped a cycle %.1f s ago", age_seconds(snapshot, c->skip_ns)),
                   c->skip_text);
        write_note(out, snapshot, xstrdup("may miss losses"), snapshot->process->imprecision_text);
    }
}

static json_t *json_value_of(const struct counter *counter, const struct snapshot *snapshot)
{
    if (!is_known(counter, snapshot))
        return json_null();
    return is_time(counter) ? json_real(seconds_of(counter, snapshot))
                            : json_integer((json_int_t)stored(counter, snapshot));
}

void counters_write_json(FILE *out, const snapshots *all)
{
    EACH_ANSWER (snapshot, all) {
        const struct snapshot_process *process = snapshot->process;
        json_t *kept = json_array();
        ARRAY_EACH (each, snapshot->kept)
            json_array_append_new(kept, json_pack("{sI so}", "bytes", (json_int_t)each->bytes,
                                                  "reason", text_at(snapshot, each->reason_text)));
        json_t *object = json_pack("{sI sI so sf}", "pid", (json_int_t)process->pid, "parent_pid",
                                   (json_int_t)process->parent_pid, "program", program_of(snapshot),
                                   "uptime_seconds", clock_seconds(process->elapsed_ns));
        EACH_COUNTER (counter)
            json_object_set_new(object, counter->name, json_value_of(counter, snapshot));
        json_object_update_new(
            object, json_pack("{so so so so}", "kept", kept, "cannot_reclaim",
                              text_at(snapshot, snapshot->counters.obstacle_text), "skip_reason",
                              text_at(snapshot, snapshot->counters.skip_text), "imprecision",
                              text_at(snapshot, process->imprecision_text)));
        json_dumpf(object, out, JSON_REAL_PRECISION(12));
        fputc('\n', out);
        json_decref(object);
    }
}

static void write_family(FILE *out, const char *name, const char *help)
{
    fprintf(out, "# HELP genc_%s %s.\n# TYPE genc_%s %s\n", name, help, name,
            strstr(name, "_total") ? "counter" : "gauge");
}

/* Printable text needs only its quotes and backslashes escaped, which JSON does alike. */
static void write_label(FILE *out, const char *name, json_t *value)
{
    if (json_is_string(value)) {
        fprintf(out, ",%s=", name);
        json_dumpf(value, out, JSON_ENCODE_ANY);
    }
    json_decref(value);
}

static void write_series(FILE *out, const char *name, const struct snapshot *snapshot,
                         uint32_t reason)
{
    fprintf(out, "genc_%s{pid=\"%" PRIu32 "\"", name, snapshot->process->pid);
    write_label(out, "program", program_of(snapshot));
    write_label(out, "reason", text_at(snapshot, reason));
    fputs("} ", out);
}

static void write_metric(FILE *out, const struct counter *counter, const snapshots *all)
{
    size_t written = 0;
    EACH_ANSWER (snapshot, all) {
        if (!is_known(counter, snapshot))
            continue;
        if (!written++)
            write_family(out, counter->name, counter->help);
        write_series(out, counter->name, snapshot, 0);
        if (is_time(counter))
            fprintf(out, "%.9f\n", seconds_of(counter, snapshot));
        else
            fprintf(out, "%" PRIu64 "\n", stored(counter, snapshot));
    }
}

void counters_write_prometheus(FILE *out, const snapshots *all)
{
    EACH_COUNTER (counter)
        write_metric(out, counter, all);
    write_family(out, "cannot_reclaim", "1 while no lost block can be reclaimed");
    EACH_ANSWER (snapshot, all) {
        write_series(out, "cannot_reclaim", snapshot, snapshot->counters.obstacle_text);
        fprintf(out, "%d\n", snapshot->counters.obstacle_text != 0);
    }
    size_t written = 0;
    EACH_ANSWER (snapshot, all) {
        ARRAY_EACH (kept, snapshot->kept) {
            if (!written++)
                write_family(out, "kept_bytes", "Kept without a plain pointer, by the reason");
            write_series(out, "kept_bytes", snapshot, kept->reason_text);
            fprintf(out, "%" PRIu64 "\n", kept->bytes);
        }
    }
}
