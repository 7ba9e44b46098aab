/* genc stat */
#include "tools/genc/commands/cli.h"
#include "tools/genc/commands/inputs.h"
#include "tools/genc/process/tree.h"
#include "tools/genc/render/render.h"
#include "tools/genc/support/clock.h"
#include "tools/genc/support/fail.h"
#include "tools/genc/support/output.h"
#include "tools/genc/support/strings.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

/* A file of metrics is read again and again, so it must not outlast its process or its writer. */
static const char *metrics_path;

static void remove_metrics(void)
{
    bytes start = {0};
    if (metrics_path && bytes_read_file(&start, AT_FDCWD, metrics_path, 32) &&
        string_starts(start.items, "# HELP genc_"))
        unlink(metrics_path);
    free(start.items);
}

/* Between rows only a change is told, and not in the table. */
static void tell_new_reasons(const snapshots *all)
{
    static char *told;
    char *reasons = xstrdup("");
    ARRAY_EACH (snapshot, *all) {
        const char *texts[] = {snapshot->text.items + snapshot->counters.obstacle_text,
                               snapshot->text.items + snapshot->counters.skip_text,
                               snapshot->text.items + snapshot->process->failure_text};
        for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
            if (!*texts[i] || strstr(reasons, texts[i]))
                continue;
            static const char *const what[] = {"can reclaim nothing", "skipped a cycle",
                                               "is left out"};
            if (!told || !strstr(told, texts[i]))
                notice("process %u %s: %s", snapshot->process->pid, what[i], texts[i]);
            reasons = reconcat(reasons, reasons, texts[i], "\n", NULL);
        }
    }
    free(told);
    told = reasons;
}

static void write_sample(const struct settings *settings, const snapshots *all, size_t number,
                         size_t count)
{
    FILE *out = output_open_public(settings->output);
    bool stands_alone = count == 1 || output_is_file(settings->output);
    if (settings->format == FORMAT_JSON) {
        counters_write_json(out, all);
    } else if (settings->format == FORMAT_PROMETHEUS) {
        counters_write_prometheus(out, all);
    } else {
        if (stands_alone || number == 0)
            counters_write_heading(out);
        counters_write_rows(out, all);
        if (stands_alone)
            counters_write_notes(out, all);
    }
    output_close(out);
    if (count == 1)
        tree_report_failures(all, "is left out");
    else
        tell_new_reasons(all);
}

/* Returns early if the process ends. A signal that would end this command does so here. */
static void await_next(struct target target, int64_t interval_ns)
{
    static const int endings[] = {SIGHUP, SIGINT, SIGTERM};
    sigset_t set, original;
    sigemptyset(&set);
    for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
        struct sigaction action;
        if (sigaction(endings[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&set, endings[i]);
    }
    sigprocmask(SIG_BLOCK, &set, &original);
    for (int64_t left_ns = interval_ns; left_ns > 0; left_ns -= NS_PER_SECOND) {
        struct timespec step = clock_from_ns(left_ns < NS_PER_SECOND ? left_ns : NS_PER_SECOND);
        int signal = sigtimedwait(&set, NULL, &step);
        if (signal > 0) {
            remove_metrics();
            raise(signal);
        }
        if (signal > 0 || (left_ns > NS_PER_SECOND && request_has_ended(target)))
            break;
    }
    sigprocmask(SIG_SETMASK, &original, NULL);
}

static int run(struct settings *settings)
{
    pid_t pid = inputs_require_pid(settings->operands[0]);
    if (settings->format == FORMAT_PROMETHEUS && output_is_file(settings->output))
        metrics_path = settings->output;
    atexit(remove_metrics);
    struct target target = request_open(pid);
    struct question question = {REQUEST_COUNTERS, settings->timeout_ns, NULL};
    size_t count = settings->count ?: settings->given & BIT(OPTION_INTERVAL) ? SIZE_MAX : 1;
    for (size_t i = 0; i < count; i++) {
        snapshots all = {0};
        await_next(target, i ? settings->interval_ns : 0);
        if (!tree_ask(target, &question, &all)) {
            if (i == 0)
                fail("process %d ended before it answered", pid);
            return 0;
        }
        write_sample(settings, &all, i, count);
        inputs_free(&all);
    }
    metrics_path = NULL;
    return 0;
}

const struct command command_stat = {
    .name = "stat",
    .summary = "Show the generations, cycles and pauses of a running process",
    .operands = "PID",
    .help = "Show the counters of a process that runs under genc: the sizes of the heap and its "
            "generations, the bytes lost and reclaimed, the AGE of those figures, the minor, full "
            "and skipped cycles, the total and longest pause, and the bad frees that were ignored. "
            "Notes say why lost memory is kept. A heap of up to 64 MiB is measured afresh if its "
            "figures are stale. JSON has one object on each line. An output file holds the latest "
            "sample alone, and follows the umask; one for Prometheus is removed when the process "
            "has ended."
            "\vExamples:\n"
            "  genc stat --interval 1 4242\n"
            "  genc stat --tree --interval 15 -o /var/lib/node_exporter/genc.prom 4242",
    .options = BIT(OPTION_OUTPUT) | BIT(OPTION_FORMAT) | BIT(OPTION_INTERVAL) | BIT(OPTION_COUNT) |
               BIT(OPTION_TREE) | BIT(OPTION_TIMEOUT),
    .formats = BIT(FORMAT_TEXT) | BIT(FORMAT_JSON) | BIT(FORMAT_PROMETHEUS),
    .min_operands = 1,
    .max_operands = 1,
    .defaults = {.output = "-", .interval_ns = NS_PER_SECOND},
    .run = run,
};
