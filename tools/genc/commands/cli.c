#include "tools/genc/commands/cli.h"

#include "base/options.h"
#include "tools/genc/process/tree.h"
#include "tools/genc/support/clock.h"
#include "tools/genc/support/fail.h"
#include "tools/genc/support/output.h"
#include "tools/genc/support/printable.h"
#include "tools/genc/symbols/binary.h"

#include <argp.h>
#include <ctype.h>
#include <limits.h>
#include <sys/stat.h>

enum { FIRST_LONG_KEY = 0x100, MAX_EXIT_STATUS = 255, MAX_SECONDS = 1000000000 };

static const struct option_definition {
    const char *name;
    char letter;
    const char *argument;
    const char *help;     /* NULL hides the option */
    const char *variable; /* that carries the value to the library */
} definitions[OPTIONS] = {
    [OPTION_OUTPUT] = {"output", 'o', "FILE",
                       "Write to FILE, privately and atomically; - is standard output", NULL},
    [OPTION_FORMAT] = {"format", 'f', "FORMAT", "", NULL},
    [OPTION_LIMIT] = {"limit", 'n', "N", "Show only the N largest; 0 shows all", NULL},
    [OPTION_SUPPRESSIONS] =
        {"suppressions", 's', "FILE",
         "Leave out the leaks that match LeakSanitizer's or Valgrind's rules; may be repeated",
         NULL},
    [OPTION_BASELINE] = {"baseline", 0, "REPORT.json",
                         "Count only the leaks that an earlier JSON report does not have", NULL},
    [OPTION_ONLY] = {"only", 0, "PATTERN",
                     "Report only on programs with this name, or in this file or folder if it has "
                     "a slash; takes wildcards, and may be repeated",
                     NULL},
    [OPTION_SKIP] = {"skip", 0, "PATTERN", "Leave out such programs; may be repeated", NULL},
    [OPTION_SHOW_REACHABLE] = {"show-reachable", 0, NULL,
                               "Also list the blocks that are not lost, and were never freed",
                               NULL},
    [OPTION_ERROR_EXITCODE] = {"error-exitcode", 0, "N",
                               "Exit with N if there are leaks or bad frees; 0 turns that off",
                               NULL},
    [OPTION_DEBUG_DIR] = {"debug-dir", 0, "DIR",
                          "Look for debug files and copies of modules in DIR too; may be repeated",
                          NULL},
    [OPTION_REPORT] = {"report", 'r', NULL,
                       "When the program ends, say what was lost and reclaimed and from where, "
                       "from sampled stacks. Implied by --output and --format",
                       NULL},
    [OPTION_LIBGC] =
        {"libgc", 0, NULL,
         "Also take the place of Boehm's collector, libgc.so.1, in programs that use it", NULL},
    [OPTION_RECLAIM] = {"reclaim", 0, "cautious|eager|never",
                        "Reclaim lost blocks after a quarantine, at once, or never",
                        "GENC_RECLAIM"},
    [OPTION_MAX_HEAP] = {"max-heap", 0, "SIZE", "Limit the heap, as in 512M", "GENC_MAX_HEAP"},
    [OPTION_LOG] = {"log", 0, "stderr|PATH", "Log a line for each cycle; %p is the pid",
                    "GENC_LOG"},
    [OPTION_STACKS] = {"stacks", 0, "all|sampled|none",
                       "Which allocations get a stack, for reports and snapshots", "GENC_STACKS"},
    [OPTION_DEPTH] = {"depth", 0, "N", "Record up to N frames of each stack (default 64)",
                      "GENC_STACK_DEPTH"},
    [OPTION_SNAPSHOTS] = {"snapshots", 0, "DIR",
                          "Keep each process's snapshots in DIR, which is created if needed", NULL},
    [OPTION_EVERY] = {"every", 0, "SECONDS", "With --snapshots, take one this often",
                      "GENC_SNAPSHOT_EVERY"},
    [OPTION_LINGER] = {"linger", 0, "SECONDS",
                       "Wait this long for children that outlive the program (default 2)", NULL},
    [OPTION_BY] = {"by", 0, "all|lost|reachable", "Which bytes to rank by (default all)", NULL},
    [OPTION_INTERVAL] = {"interval", 'i', "SECONDS", "Repeat this often, until the process ends",
                         NULL},
    [OPTION_COUNT] = {"count", 'c', "N", "Stop after N samples, a second apart by default", NULL},
    [OPTION_TREE] = {"tree", 0, NULL, "Cover a live process's descendants too", NULL},
    [OPTION_TIMEOUT] = {"timeout", 0, "SECONDS",
                        "Give a live process this long to answer (default 60)", NULL},
    [OPTION_AT_EXIT] = {"at-exit", 0, "stderr|PATH", NULL, NULL},
};

static const struct {
    const char *name;
    const char *suffixes[4];
} formats[FORMATS] = {
    [FORMAT_TEXT] = {"text", {".txt", ".log", ".out"}},
    [FORMAT_JSON] = {"json", {".json"}},
    [FORMAT_HTML] = {"html", {".html", ".htm"}},
    [FORMAT_PPROF] = {"pprof", {".pb.gz", ".pprof"}},
    [FORMAT_SARIF] = {"sarif", {".sarif", ".sarif.json"}},
    [FORMAT_SUPPRESSIONS] = {"suppressions", {".supp"}},
    [FORMAT_PROMETHEUS] = {"prometheus", {".prom"}},
};

struct parser {
    const struct command *command;
    struct settings *settings;
    char format_choices[64];
    struct argp_state *state;
    enum option_id option; /* being parsed */
    const char *value;
};

__attribute__((noreturn)) static void reject(const struct parser *parser, const char *accepted)
{
    argp_error(parser->state, "--%s takes %s, not '%s'", definitions[parser->option].name, accepted,
               printable(parser->value));
    exit(STATUS_USAGE);
}

static long whole_number(const struct parser *parser, long least, long most)
{
    char *end;
    long number = strtol(parser->value, &end, 10);
    if (end == parser->value || *end || number < least || number > most)
        reject(parser, formatted("a whole number from %ld to %ld", least, most));
    return number;
}

static int64_t duration_ns(const struct parser *parser)
{
    char *end;
    double seconds = strtod(parser->value, &end);
    if (end == parser->value || *end || !(seconds >= 0 && seconds <= MAX_SECONDS))
        reject(parser, "a number of seconds, such as 2 or 0.5");
    return (int64_t)(seconds * NS_PER_SECOND);
}

/* The value's place in a list such as "a|b|c". */
static int choice(const struct parser *parser, const char *choices)
{
    const char *word = choices;
    for (int index = 0;; index++) {
        size_t length = strcspn(word, "|");
        if (strlen(parser->value) == length && strncmp(word, parser->value, length) == 0)
            return index;
        if (!word[length])
            reject(parser, choices);
        word += length + 1;
    }
}

static enum format named_format(const struct parser *parser)
{
    for (enum format format = 0; format < FORMATS; format++)
        if ((parser->command->formats & BIT(format)) &&
            strcmp(formats[format].name, parser->value) == 0)
            return format;
    reject(parser, parser->format_choices);
}

/* Letters after the last dot, unlike the end of "leaks", ".leaks" or "leaks.4242". */
static bool has_suffix(const char *path)
{
    const char *name = basename(path), *dot = strrchr(name, '.');
    return dot && dot > name && isalpha((unsigned char)dot[1]);
}

/* The longest suffix wins. Text under the name of another format would mislead its reader. The
 * library cannot be refused, since its program has already run. */
static enum format format_for_file(const struct parser *parser, const char *path)
{
    enum format found = FORMATS;
    size_t length = strlen(path), longest = 0;
    for (enum format format = 0; format < FORMATS; format++) {
        for (const char *const *suffix = formats[format].suffixes; *suffix; suffix++) {
            size_t count = strlen(*suffix);
            if (count > longest && count <= length && !strcasecmp(path + length - count, *suffix)) {
                found = format;
                longest = count;
            }
        }
    }
    if (parser->command->formats & BIT(found))
        return found;
    if (parser->command->formats && has_suffix(path) && output_is_file(path) &&
        !(parser->settings->given & BIT(OPTION_AT_EXIT)))
        fail_usage("the name %s suggests a format that genc %s does not write; choose one with "
                   "--format %s",
                   path, parser->command->name, parser->format_choices);
    return FORMAT_TEXT;
}

static void pass_to_library(const struct parser *parser, const char *variable)
{
    if (!options_set(variable, parser->value)) {
        char accepted[128];
        options_describe(variable, accepted, sizeof accepted);
        reject(parser, accepted);
    }
    setenv(variable, parser->value, true);
}

static void require_writable(const char *path, int error)
{
    if (error)
        fail_usage("cannot write %s: %s", path, strerror(error));
}

/* The path is passed on absolute, so that children in other folders share the log. */
static void settle_log(const struct parser *parser)
{
    char path[PATH_MAX];
    options_expand_path(options.log, path, sizeof path);
    if (!*path)
        reject(parser, definitions[OPTION_LOG].argument);
    if (strcmp(path, "stderr") != 0)
        require_writable(path, output_append_error(path));
    setenv(definitions[OPTION_LOG].variable, options.log, true);
}

static void apply_option(struct parser *parser)
{
    struct settings *settings = parser->settings;
    const struct option_definition *definition = &definitions[parser->option];
    const char *value = parser->value;
    struct stat status;
    if (definition->argument && !*value)
        reject(parser, definition->argument);
    if (definition->variable)
        pass_to_library(parser, definition->variable);

    switch (parser->option) {
    case OPTION_OUTPUT:
        settings->output = value;
        break;
    case OPTION_AT_EXIT:
        settings->output = strcmp(value, "stderr") == 0 ? "/dev/stderr" : value;
        break;
    case OPTION_FORMAT:
        settings->format = named_format(parser);
        break;
    case OPTION_LIMIT:
        settings->limit = whole_number(parser, 0, INT_MAX);
        break;
    case OPTION_SUPPRESSIONS:
        suppressions_read(&settings->report.rules, value);
        break;
    case OPTION_BASELINE:
        baseline_read(&settings->report.baseline, value);
        break;
    case OPTION_ONLY:
        selection_add(&settings->report.selection.only, value);
        break;
    case OPTION_SKIP:
        selection_add(&settings->report.selection.skip, value);
        break;
    case OPTION_SHOW_REACHABLE:
        settings->report.shows_reachable = true;
        break;
    case OPTION_ERROR_EXITCODE:
        settings->error_exitcode = (int)whole_number(parser, 0, MAX_EXIT_STATUS);
        break;
    case OPTION_DEBUG_DIR:
        if (stat(value, &status) != 0 || !S_ISDIR(status.st_mode))
            reject(parser, "a folder");
        binary_add_debug_folder(value);
        break;
    case OPTION_LOG:
        settle_log(parser);
        break;
    case OPTION_SNAPSHOTS:
        settings->snapshot_folder = value;
        break;
    case OPTION_LINGER:
        settings->linger_ns = duration_ns(parser);
        break;
    case OPTION_BY:
        settings->measure = choice(parser, definition->argument);
        break;
    case OPTION_INTERVAL:
        settings->interval_ns = duration_ns(parser);
        break;
    case OPTION_COUNT:
        settings->count = whole_number(parser, 1, INT_MAX);
        break;
    case OPTION_TREE:
        tree_cover_descendants();
        break;
    case OPTION_TIMEOUT:
        settings->timeout_ns = duration_ns(parser);
        break;
    default:
        break;
    }
    settings->given |= BIT(parser->option);
}

static void finish(const struct parser *parser)
{
    const struct command *command = parser->command;
    struct settings *settings = parser->settings;
    if (settings->operand_count < command->min_operands && !(settings->given & BIT(OPTION_AT_EXIT)))
        argp_error(parser->state, "expected %.*s", (int)strcspn(command->operands, "\n"),
                   command->operands);
    if (command->max_operands && settings->operand_count > command->max_operands)
        argp_error(parser->state, "unexpected '%s'",
                   printable(settings->operands[command->max_operands]));
    if ((settings->given & BIT(OPTION_EVERY)) && !settings->snapshot_folder)
        argp_error(parser->state, "--every needs --snapshots DIR");
    if (!command->formats && settings->given & BIT(OPTION_TREE))
        return; /* Its output is a folder. */
    if (!(settings->given & BIT(OPTION_FORMAT)) && settings->output)
        settings->format = format_for_file(parser, settings->output);
    if (settings->given & (BIT(OPTION_OUTPUT) | BIT(OPTION_AT_EXIT)))
        require_writable(settings->output, output_error(settings->output));
    settings->report.shows_all_sites =
        settings->format == FORMAT_HTML || settings->format == FORMAT_PPROF;
    if (settings->format == FORMAT_PPROF && output_is_terminal(settings->output))
        fail_usage("pprof output is binary; give a file with -o");
}

static int key_of(enum option_id option)
{
    return definitions[option].letter ?: FIRST_LONG_KEY + (int)option;
}

static error_t parse_key(int key, char *value, struct argp_state *state)
{
    struct parser *parser = state->input;
    parser->state = state;
    parser->value = value;
    for (parser->option = 0; parser->option < OPTIONS; parser->option++) {
        if (key == key_of(parser->option)) {
            apply_option(parser);
            return 0;
        }
    }
    if (key == ARGP_KEY_ARGS) {
        parser->settings->operands = state->argv + state->next;
        parser->settings->operand_count = (size_t)(state->argc - state->next);
    } else if (key == 'h') {
        argp_state_help(state, stdout, ARGP_HELP_STD_HELP);
    } else if (key == ARGP_KEY_END) {
        finish(parser);
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static struct argp_option describe(const struct parser *parser, enum option_id option)
{
    const struct option_definition *definition = &definitions[option];
    struct argp_option described = {.name = definition->name,
                                    .key = key_of(option),
                                    .arg = definition->argument,
                                    .flags = definition->help ? 0 : OPTION_HIDDEN,
                                    .doc = definition->help};
    if (option == OPTION_FORMAT) {
        described.arg = parser->format_choices;
        described.doc = "By default, what the suffix of the output file says, or else text";
    }
    return described;
}

void cli_parse(const struct command *command, int count, char **arguments,
               struct settings *settings)
{
    *settings = command->defaults;
    settings->linger_ns = 2 * NS_PER_SECOND;
    settings->timeout_ns = 60 * NS_PER_SECOND;

    struct parser parser = {.command = command, .settings = settings};
    char *end = parser.format_choices;
    for (enum format format = 0; format < FORMATS; format++)
        if (command->formats & BIT(format))
            end +=
                sprintf(end, "%s%s", end > parser.format_choices ? "|" : "", formats[format].name);
    struct argp_option described[OPTIONS + 2] = {0}, *next = described;
    for (enum option_id option = 0; option < OPTIONS; option++)
        if (command->options & BIT(option))
            *next++ = describe(&parser, option);
    *next = (struct argp_option){.key = 'h', .flags = OPTION_HIDDEN};

    static char name[32];
    snprintf(name, sizeof name, "genc %s", command->name);
    arguments[0] = name;
    argp_err_exit_status = STATUS_USAGE;
    struct argp argp = {.options = described,
                        .parser = parse_key,
                        .args_doc = command->operands,
                        .doc = command->help};
    unsigned flags = command->runs_program ? ARGP_IN_ORDER : 0;
    argp_parse(&argp, count, arguments, flags, NULL, &parser);
}
