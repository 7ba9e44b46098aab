/* genc run */
#include "tools/genc/commands/supervise.h"
#include "tools/genc/process/launch.h"
#include "tools/genc/process/preload.h"

static int run(struct settings *settings)
{
    if (settings->given & BIT(OPTION_LIBGC))
        preload_add_libgc();
    if (settings->given & (BIT(OPTION_REPORT) | BIT(OPTION_OUTPUT) | BIT(OPTION_FORMAT))) {
        setenv("GENC_STACKS", "sampled", false);
        if (!settings->snapshot_folder && !settings->report.shows_reachable &&
            !settings->report.shows_all_sites)
            setenv("GENC_SNAPSHOT_DETAIL", "lost", true);
        supervise_program(settings);
    }
    if (settings->snapshot_folder)
        supervise_keep_snapshots(settings);
    preload_arrange(settings->operands[0]);
    launch_replace(settings->operands);
}

const struct command command_run = {
    .name = "run",
    .summary = "Run a program, and reclaim what it leaks",
    .operands = "[--] COMMAND [ARGUMENT...]",
    .help = "Run a program with genc as its allocator, so that leaks stop costing memory. Signals, "
            "standard streams and the exit status are the program's own. Without --report, the "
            "program takes this command's place and pid."
            "\vExamples:\n"
            "  genc run -- ./server --port 8080\n"
            "  genc run --report -- ./batch-job      # what was reclaimed, and from where\n"
            "  genc run --stacks all -- ./server     # for genc snapshot and genc why\n"
            "  genc run --libgc -- guile script.scm  # in place of Boehm's collector\n"
            "  genc run --snapshots snaps --every 60 -- ./server\n\n"
            "Exit status: the program's; 125 if genc fails, 126 if the program cannot be run, 127 "
            "if it is not found.",
    .options = REPORT_OPTIONS | BIT(OPTION_REPORT) | BIT(OPTION_LIBGC) | BIT(OPTION_RECLAIM) |
               BIT(OPTION_MAX_HEAP) | BIT(OPTION_LOG) | BIT(OPTION_STACKS) | BIT(OPTION_DEPTH) |
               BIT(OPTION_SNAPSHOTS) | BIT(OPTION_EVERY) | BIT(OPTION_LINGER),
    .formats = ALL_REPORT_FORMATS,
    .min_operands = 1,
    .runs_program = true,
    .defaults = {.output = "/dev/stderr"},
    .run = run,
};
