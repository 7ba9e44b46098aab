/* A process's counters, as a table row, JSON or Prometheus text, from one list. */
#include "tools/genc/render/render.h"
#include "tools/genc/support/clock.h"
#include "tools/genc/support/printable.h"
#include "tools/genc/support/units.h"

#include <inttypes.h>
#include <jansson.h>
#include <stddef.h>

enum unit { BYTES, EVENTS, NANOSECONDS };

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
    {FIELD(used_bytes), BYTES, "USED", "used_bytes", "Memory in allocated blocks"},
    {FIELD(eden_bytes), BYTES, "EDEN", "eden_bytes", "Blocks allocated since the last cycle"},
    {FIELD(survivor_bytes), BYTES, "SURVIVOR", "survivor_bytes",
     "Young blocks that survived a cycle"},
    {FIELD(old_bytes), BYTES, "OLD", "old_bytes", "Blocks in the old space"},
    {FIELD(lost_bytes), BYTES, "LOST", "lost_bytes",
     "Unreachable at the last cycle and still kept"},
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

static uint64_t value_of(const struct counter *counter, const struct snapshot *snapshot)
{
    return *(const uint64_t *)((const char *)&snapshot->counters + counter->offset);
}

static int width_of(const struct counter *counter)
{
    return counter->unit == EVENTS ? 6 : 10;
}

/* Only the first word: arguments can hold secrets, and metrics travel. For the caller to free. */
static char *program_of(const struct snapshot *snapshot)
{
    char *program = printable(snapshot->text.items + snapshot->process->command_text);
    program[strcspn(program, " ")] = '\0';
    return program;
}

void counters_write_heading(FILE *out)
{
    fprintf(out, "%10s", "UPTIME");
    EACH_COUNTER (counter)
        if (counter->heading)
            fprintf(out, " %*s", width_of(counter), counter->heading);
    fputc('\n', out);
}

void counters_write_row(FILE *out, const struct snapshot *snapshot)
{
    fprintf(out, "%8.1f s", clock_seconds(snapshot->process->elapsed_ns));
    EACH_COUNTER (counter) {
        uint64_t value = value_of(counter, snapshot);
        int width = width_of(counter);
        if (!counter->heading)
            continue;
        if (counter->unit == BYTES)
            fprintf(out, " %*s", width, units_size((int64_t)value).text);
        else if (counter->unit == EVENTS)
            fprintf(out, " %*" PRIu64, width, value);
        else
            fprintf(out, " %*.1f ms", width - 3, (double)value / NS_PER_MS);
    }
    fputc('\n', out);
}

void counters_write_json(FILE *out, const struct snapshot *snapshot)
{
    char *program = program_of(snapshot);
    json_t *object =
        json_pack("{sI ss sf}", "pid", (json_int_t)snapshot->process->pid, "program", program,
                  "uptime_seconds", clock_seconds(snapshot->process->elapsed_ns));
    EACH_COUNTER (counter) {
        uint64_t value = value_of(counter, snapshot);
        json_object_set_new(object, counter->name,
                            counter->unit == NANOSECONDS ? json_real(clock_seconds(value))
                                                         : json_integer((json_int_t)value));
    }
    json_dumpf(object, out, JSON_REAL_PRECISION(12));
    fputc('\n', out);
    json_decref(object);
    free(program);
}

void counters_write_prometheus(FILE *out, const struct snapshot *snapshot)
{
    /* Printable text needs only its quotes and backslashes escaped, which JSON does alike. */
    char *program = program_of(snapshot);
    json_t *label = json_string(program);
    EACH_COUNTER (counter) {
        const char *name = counter->name;
        fprintf(out, "# HELP genc_%s %s.\n# TYPE genc_%s %s\n", name, counter->help, name,
                strstr(name, "_total") ? "counter" : "gauge");
        fprintf(out, "genc_%s{pid=\"%" PRIu32 "\",program=", name, snapshot->process->pid);
        json_dumpf(label, out, JSON_ENCODE_ANY);
        if (counter->unit == NANOSECONDS)
            fprintf(out, "} %.9f\n", clock_seconds(value_of(counter, snapshot)));
        else
            fprintf(out, "} %" PRIu64 "\n", value_of(counter, snapshot));
    }
    json_decref(label);
    free(program);
}
