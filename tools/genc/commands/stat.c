/* genc stat */
#include "tools/genc/commands/cli.h"
#include "tools/genc/commands/inputs.h"
#include "tools/genc/process/request.h"
#include "tools/genc/render/render.h"
#include "tools/genc/support/clock.h"
#include "tools/genc/support/fail.h"
#include "tools/genc/support/output.h"

static void write_sample(const struct settings *settings, const struct snapshot *snapshot,
                         bool is_first)
{
    FILE *out = output_open(settings->output);
    if (settings->format == FORMAT_JSON) {
        counters_write_json(out, snapshot);
    } else if (settings->format == FORMAT_PROMETHEUS) {
        counters_write_prometheus(out, snapshot);
    } else {
        if (is_first || output_is_file(settings->output))
            counters_write_heading(out);
        counters_write_row(out, snapshot);
    }
    output_close(out);
}

static int run(struct settings *settings)
{
    pid_t pid = inputs_require_pid(settings->operands[0]);
    struct target target = request_open(pid);
    size_t count = settings->count ?: settings->given & BIT(OPTION_INTERVAL) ? SIZE_MAX : 1;
    struct snapshot snapshot = {0};
    for (size_t i = 0; i < count; i++) {
        struct timespec interval = clock_from_ns(i ? settings->interval_ns : 0);
        nanosleep(&interval, NULL);
        snapshot.file.count = 0;
        if (!request_ask(target, REQUEST_COUNTERS, settings->timeout_ns, &snapshot)) {
            if (i == 0)
                fail("process %d ended before it answered", pid);
            break;
        }
        write_sample(settings, &snapshot, i == 0);
    }
    free(snapshot.file.items);
    return 0;
}

const struct command command_stat = {
    .name = "stat",
    .summary = "Show the generations, cycles and pauses of a running process",
    .operands = "PID",
    .help = "Show the counters of a process that runs under genc, without checking its heap: the "
            "sizes of the heap and its generations, the bytes lost and reclaimed, the minor, full "
            "and skipped cycles, the total and longest pause, and the bad frees that were ignored. "
            "JSON has one object on each line. An output file always holds the latest sample "
            "alone."
            "\vExamples:\n"
            "  genc stat --interval 1 4242\n"
            "  genc stat --format prometheus 4242",
    .options = BIT(OPTION_OUTPUT) | BIT(OPTION_FORMAT) | BIT(OPTION_INTERVAL) | BIT(OPTION_COUNT) |
               BIT(OPTION_TIMEOUT),
    .formats = BIT(FORMAT_TEXT) | BIT(FORMAT_JSON) | BIT(FORMAT_PROMETHEUS),
    .min_operands = 1,
    .max_operands = 1,
    .defaults = {.output = "-", .interval_ns = NS_PER_SECOND},
    .run = run,
};
