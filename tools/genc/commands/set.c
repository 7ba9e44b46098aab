/* genc set */
#include "base/options.h"
#include "tools/genc/commands/cli.h"
#include "tools/genc/commands/inputs.h"
#include "tools/genc/process/tree.h"
#include "tools/genc/support/fail.h"
#include "tools/genc/support/printable.h"
#include "tools/genc/support/strings.h"

#include <ctype.h>

/* The setting as the library takes it: checked, with its full name, and any path absolute. */
static char *settle(const char *operand)
{
    char *copy = xstrdup(operand), *value = copy;
    char *word = string_trim(strsep(&value, "="));
    if (!value)
        fail_usage("expected NAME=VALUE, not '%s'", printable(operand));
    for (char *at = word; *at; at++)
        *at = (char)(*at == '-' ? '_' : toupper((unsigned char)*at));
    char *name = formatted("%s%s", string_starts(word, "GENC_") ? "" : "GENC_", word);
    char accepted[128];
    if (!options_describe(name, accepted, sizeof accepted))
        fail_usage("there is no option %s; genc(7) lists them", printable(name));
    if (!options_set(name, value))
        fail_usage("%s takes %s, not '%s'", name, accepted, printable(value));
    char *setting = formatted("%s=%s", name, options_path(name) ?: string_trim(value));
    if (strlen(setting) >= REQUEST_SETTING_MAX)
        fail_usage("the value of %s is too long", name);
    free(name);
    free(copy);
    return setting;
}

static int run(struct settings *settings)
{
    pid_t pid = inputs_require_pid(settings->operands[0]);
    for (char **operand = settings->operands + 1; *operand; operand++)
        *operand = settle(*operand);
    bool has_failed = false;
    for (char **setting = settings->operands + 1; *setting; setting++) {
        snapshots answers = {0};
        tree_ask_pid(pid, &(struct question){REQUEST_SET, settings->timeout_ns, *setting},
                     &answers);
        char *what = formatted("did not take %s", *setting);
        has_failed |= tree_report_failures(&answers, what);
        free(what);
        inputs_free(&answers);
    }
    return has_failed ? STATUS_FAILED : 0;
}

const struct command command_set = {
    .name = "set",
    .summary = "Change an option of a running process",
    .operands = "PID NAME=VALUE...",
    .help =
        "Change options of a process that runs under genc. They are those of genc(7), with or "
        "without GENC_. Children that it forks later inherit them; a program that it runs reads "
        "the environment afresh."
        "\vExamples:\n"
        "  genc set 4242 GENC_RECLAIM=cautious\n"
        "  genc set --tree 4242 stacks=all",
    .options = BIT(OPTION_TREE) | BIT(OPTION_TIMEOUT),
    .min_operands = 2,
    .run = run,
};
