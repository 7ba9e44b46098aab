/* genc diff */
#include "tools/genc/commands/cli.h"
#include "tools/genc/commands/inputs.h"
#include "tools/genc/render/render.h"
#include "tools/genc/support/fail.h"
#include "tools/genc/support/output.h"

static struct profile *load_difference(const struct settings *settings)
{
    bool is_series = settings->operand_count == 1;
    struct profile *profile = profile_new();
    snapshots all = {0};
    inputs_add(&all, settings->operands[0], settings->timeout_ns);
    inputs_merge(&all, is_series ? INPUTS_EARLIEST : INPUTS_LATEST, profile);
    profile_negate(profile);
    if (is_series && all.count == profile->processes.count)
        fail("%s holds only one snapshot of each process; give a later one to compare it with",
             settings->operands[0]);
    if (!is_series) {
        inputs_free(&all);
        inputs_add(&all, settings->operands[1], settings->timeout_ns);
    }
    inputs_merge(&all, INPUTS_LATEST, profile);
    inputs_free(&all);
    return profile;
}

static int run(struct settings *settings)
{
    struct profile *profile = load_difference(settings);
    warnings_tell(profile);
    struct growth growth = growth_build(profile, settings->measure, settings->limit);
    FILE *out = output_open(settings->output);
    (settings->format == FORMAT_JSON ? json_write_growth : text_write_growth)(out, &growth);
    output_close(out);
    growth_free(&growth);
    profile_free(profile);
    return 0;
}

const struct command command_diff = {
    .name = "diff",
    .summary = "Rank allocation sites by growth between two snapshots",
    .operands = "BEFORE AFTER\nFOLDER",
    .help = "Rank allocation sites by how much they grew, whether their blocks are lost or still "
            "reachable. BEFORE and AFTER are snapshots, as for genc report. Given one folder of "
            "periodic snapshots, compare each process's first and last. Shows 20 sites by default."
            "\vExamples:\n"
            "  genc diff before.snap after.snap\n"
            "  genc diff before.snap 4242      # against the live process\n"
            "  genc diff --by reachable snaps/",
    .options = RESULT_OPTIONS | BIT(OPTION_BY) | BIT(OPTION_TREE) | BIT(OPTION_TIMEOUT),
    .formats = BIT(FORMAT_TEXT) | BIT(FORMAT_JSON),
    .min_operands = 1,
    .max_operands = 2,
    .defaults = {.output = "-", .limit = 20},
    .run = run,
};
