/* genc why */
#include "tools/genc/commands/cli.h"
#include "tools/genc/commands/inputs.h"
#include "tools/genc/render/render.h"
#include "tools/genc/support/fail.h"
#include "tools/genc/support/output.h"

static int run(struct settings *settings)
{
    const char *selector = settings->operands[1];
    struct profile *profile = inputs_load(settings->operands, 1, settings->timeout_ns);
    warnings_tell(profile);
    struct retention retention = retention_build(profile, selector, settings->limit);
    if (!retention.sites.count && selector)
        fail("no site with reachable blocks matches '%s'; genc report shows the lost ones",
             selector);
    if (!retention.sites.count)
        notice("no blocks are reachable");
    FILE *out = output_open(settings->output);
    (settings->format == FORMAT_JSON ? json_write_retention : text_write_retention)(out,
                                                                                    &retention);
    output_close(out);
    retention_free(&retention);
    profile_free(profile);
    return 0;
}

const struct command command_why = {
    .name = "why",
    .summary = "Show what keeps a site's blocks alive",
    .operands = "SNAPSHOT [SITE]",
    .help = "Show what keeps blocks reachable: the global, or the thread and frame, the blocks in "
            "between, and the bytes that each retains. SNAPSHOT is as for genc report. SITE is an "
            "id from genc diff, or part of the name of a function, file or module in the stack, "
            "with *, ^ and $ as in suppressions. Shows the 5 largest sites by default."
            "\vExamples:\n"
            "  genc why after.snap\n"
            "  genc why after.snap 3fa2c1d0\n"
            "  genc why 4242 cache_insert      # in the live process",
    .options = RESULT_OPTIONS | BIT(OPTION_TREE) | BIT(OPTION_TIMEOUT),
    .formats = BIT(FORMAT_TEXT) | BIT(FORMAT_JSON),
    .min_operands = 1,
    .max_operands = 2,
    .defaults = {.output = "-", .limit = 5},
    .run = run,
};
