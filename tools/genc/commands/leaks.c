/* genc leaks */
#include "tools/genc/commands/supervise.h"
#include "tools/genc/support/fail.h"

static int run(struct settings *settings)
{
    if (!(settings->given & BIT(OPTION_RECLAIM)))
        setenv("GENC_RECLAIM", "never", true);
    setenv("GENC_STACKS", "all", true);
    struct selection *selection = &settings->report.selection;
    selection->skips_system =
        !selection->only.count && selection_is_build_tool(settings->operands[0]);
    if (!settings->snapshot_folder && !settings->report.shows_reachable &&
        !settings->report.shows_all_sites)
        setenv("GENC_SNAPSHOT_DETAIL", "lost", true);
    supervise_program(settings);
}

const struct command command_leaks = {
    .name = "leaks",
    .summary = "Run a program, and report what it leaks",
    .operands = "[--] COMMAND [ARGUMENT...]",
    .help =
        "Run a program, recording the stack of every allocation, and report the blocks that are "
        "unreachable when it ends. Its children are in the same report, which goes to standard "
        "error. Nothing is reclaimed unless --reclaim says so. Under make, ninja, meson, cmake or "
        "ctest, the system's own programs are left out, unless --only is given."
        "\vExamples:\n"
        "  genc leaks -- ./program input.txt\n"
        "  genc leaks -o leaks.html -- ./program\n"
        "  genc leaks -o known.json -- make check\n"
        "  genc leaks --baseline known.json -- make check    # fails on new leaks only\n\n"
        "Exit status: 23 if there are leaks or bad frees, and otherwise the program's; 125 if the "
        "check "
        "could not be made, 126 if the program cannot be run, 127 if it is not found. If a "
        "signal ends the program, it ends genc too, after the report.",
    .options = REPORT_OPTIONS | BIT(OPTION_ERROR_EXITCODE) | BIT(OPTION_RECLAIM) |
               BIT(OPTION_DEPTH) | BIT(OPTION_SNAPSHOTS) | BIT(OPTION_EVERY) | BIT(OPTION_LINGER),
    .formats = ALL_REPORT_FORMATS,
    .min_operands = 1,
    .runs_program = true,
    .defaults = {.output = "/dev/stderr", .error_exitcode = STATUS_LEAKS},
    .run = run,
};
