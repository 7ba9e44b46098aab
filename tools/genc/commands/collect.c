/* genc collect */
#include "tools/genc/commands/cli.h"
#include "tools/genc/commands/inputs.h"
#include "tools/genc/process/tree.h"
#include "tools/genc/render/render.h"
#include "tools/genc/support/fail.h"

static int run(struct settings *settings)
{
    snapshots answers = {0};
    tree_ask_pid(inputs_require_pid(settings->operands[0]),
                 &(struct question){REQUEST_COLLECT, settings->timeout_ns, NULL}, &answers);
    counters_write_heading(stdout);
    counters_write_rows(stdout, &answers);
    counters_write_notes(stdout, &answers);
    bool has_failed = tree_report_failures(&answers, "did not collect");
    inputs_free(&answers);
    return has_failed ? STATUS_FAILED : 0;
}

const struct command command_collect = {
    .name = "collect",
    .summary = "Have a running process collect, and return its free memory",
    .operands = "PID",
    .help = "Run a full cycle in a process that runs under genc, give its free memory back to the "
            "kernel, and show its counters as genc stat does. The process pauses for the cycle. "
            "Lost blocks are reclaimed by the usual rules, and the output says why any are kept."
            "\vExample:\n"
            "  genc collect --tree 4242",
    .options = BIT(OPTION_TREE) | BIT(OPTION_TIMEOUT),
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
