/* genc profile */
#include "tools/genc/commands/supervise.h"

static int run(struct settings *settings)
{
    setenv("GENC_PROFILE", "1", true);
    setenv("GENC_STACKS", "all", true);
    setenv("GENC_RECLAIM", "never", true);
    if (!(settings->given & BIT(OPTION_LIMIT)) && settings->format == FORMAT_TEXT)
        settings->limit = 5;
    supervise_program(settings);
}

const struct command command_profile = {
    .name = "profile",
    .summary = "Run a program, and show how it uses the heap",
    .operands = "[--] COMMAND [ARGUMENT...]",
    .help =
        "Run a program, and show which stacks held the heap at its peak, which allocate most "
        "often, and which make temporary blocks: those freed before the next allocation. Its "
        "children are in the same profile, which goes to standard error. Text lists 5 stacks of "
        "each kind by default."
        "\vExamples:\n"
        "  genc profile -- ./program input.txt\n"
        "  genc profile -o heap.html -- ./program\n"
        "  genc profile -o heap.pb.gz -- ./program && pprof -top heap.pb.gz\n\n"
        "Exit status: the program's; 125 if genc fails, 126 if the program cannot be run, 127 "
        "if it is not found.",
    .options = RESULT_OPTIONS | SELECTION_OPTIONS | BIT(OPTION_DEPTH) | BIT(OPTION_LINGER),
    .formats = BIT(FORMAT_TEXT) | BIT(FORMAT_JSON) | BIT(FORMAT_HTML) | BIT(FORMAT_PPROF),
    .min_operands = 1,
    .runs_program = true,
    .defaults = {.output = "/dev/stderr", .report.shows_usage = true},
    .run = run,
};
