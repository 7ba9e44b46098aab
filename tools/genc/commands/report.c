/* genc report, which the library also runs, with --at-exit, for GENC_LEAKS. */
#include "tools/genc/commands/inputs.h"
#include "tools/genc/commands/publish.h"
#include "tools/genc/process/family.h"
#include "tools/genc/support/fail.h"
#include "tools/genc/support/output.h"

/* The snapshot is on standard input. */
static struct profile *load_at_exit(const struct settings *settings)
{
    snapshots all = {0};
    inputs_add(&all, "-", 0);
    char *folder =
        output_is_file(settings->output) ? family_join(settings->output, all.items) : NULL;
    if (folder)
        inputs_add_folder(&all, folder, 0, 0);
    free(folder);
    return inputs_to_profile(&all);
}

static int run(struct settings *settings)
{
    struct profile *profile =
        settings->given & BIT(OPTION_AT_EXIT)
            ? load_at_exit(settings)
            : inputs_load(settings->operands, settings->operand_count, settings->timeout_ns);
    struct report report = report_build(profile, &settings->report, settings->limit);
    publish_report(settings, &report);
    int status = report_fails(&report) ? settings->error_exitcode : 0;
    if (!status && settings->error_exitcode && !report.is_complete)
        status = STATUS_CANNOT_CHECK;
    /* Freeing a large profile piece by piece would take a fifth of the time. */
    exit(status);
}

const struct command command_report = {
    .name = "report",
    .summary = "Report the leaks in snapshots",
    .operands = "SNAPSHOT...",
    .help =
        "Report the leaks in one snapshot, or in several merged. A SNAPSHOT is a file, a folder "
        "of them, - for standard input, or the pid of a live process. Of several from one "
        "process, the latest counts."
        "\vExamples:\n"
        "  genc report after.snap\n"
        "  genc report -o report.html snaps/\n"
        "  genc report --tree 4242\n"
        "  genc report -o heap.pb.gz 4242 && pprof -top heap.pb.gz",
    .options = REPORT_OPTIONS | BIT(OPTION_ERROR_EXITCODE) | BIT(OPTION_TREE) |
               BIT(OPTION_TIMEOUT) | BIT(OPTION_AT_EXIT),
    .formats = ALL_REPORT_FORMATS,
    .min_operands = 1,
    .defaults = {.output = "-"},
    .run = run,
};
