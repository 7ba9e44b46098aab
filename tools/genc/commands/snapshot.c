/* genc snapshot */
#include "tools/genc/commands/cli.h"
#include "tools/genc/commands/inputs.h"
#include "tools/genc/support/fail.h"
#include "tools/genc/support/output.h"

#include <inttypes.h>

static void warn_of_limits(const struct snapshot *snapshot)
{
    const struct snapshot_process *process = snapshot->process;
    const char *failure = snapshot->text.items + process->failure_text;
    if (*failure)
        notice("the process could not be checked, so all its blocks count as reachable: %s",
               failure);
    if (process->recording == SNAPSHOT_RECORDED_NONE)
        notice("the process records no stacks; start it with genc run --stacks all");
}

static int run(struct settings *settings)
{
    pid_t pid = inputs_require_pid(settings->operands[0]);
    const char *path = settings->output;
    int error = path ? 0 : output_error("genc" SNAPSHOT_SUFFIX);
    if (error)
        fail("cannot write in this folder: %s; give a file with -o", strerror(error));
    if (path && output_is_terminal(path))
        fail_usage("a snapshot is binary; give a file with -o, or use genc report %d", pid);

    snapshots all = {0};
    inputs_add_process(&all, pid, settings->timeout_ns);
    const struct snapshot *snapshot = &all.items[0];
    char name[64];
    snprintf(name, sizeof name, "genc-%d-%" PRIu32 SNAPSHOT_SUFFIX, pid,
             snapshot->process->sequence);
    output_save(path ?: name, snapshot->file.items, snapshot->file.count);
    if (!path)
        puts(name);
    warn_of_limits(snapshot);
    inputs_free(&all);
    return 0;
}

const struct command command_snapshot = {
    .name = "snapshot",
    .summary = "Capture the heap of a running process",
    .operands = "PID",
    .help =
        "Ask a process that runs under genc to check its heap, and save the answer for genc "
        "report, diff and why. The process pauses for the check and then carries on. A snapshot "
        "holds stacks and sizes, never the contents of a block. Without --output it is saved as "
        "genc-PID-N.snap, and that name is printed."
        "\vExample:\n"
        "  genc run --stacks all -- ./server &\n"
        "  genc snapshot -o before.snap $!",
    .options = BIT(OPTION_OUTPUT) | BIT(OPTION_TIMEOUT),
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
