/* The command line. Every option is defined once, and each subcommand names those that it takes. */
#pragma once

#include "tools/genc/profile/report.h"

enum format {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_HTML,
    FORMAT_PPROF,
    FORMAT_SARIF,
    FORMAT_SUPPRESSIONS,
    FORMAT_PROMETHEUS,
    FORMATS
};

enum option_id {
    OPTION_OUTPUT,
    OPTION_FORMAT,
    OPTION_LIMIT,
    OPTION_SUPPRESSIONS,
    OPTION_BASELINE,
    OPTION_ONLY,
    OPTION_SKIP,
    OPTION_SHOW_REACHABLE,
    OPTION_ERROR_EXITCODE,
    OPTION_DEBUG_DIR,
    OPTION_REPORT,
    OPTION_LIBGC,
    OPTION_RECLAIM,
    OPTION_MAX_HEAP,
    OPTION_LOG,
    OPTION_STACKS,
    OPTION_DEPTH,
    OPTION_SNAPSHOTS,
    OPTION_EVERY,
    OPTION_LINGER,
    OPTION_BY,
    OPTION_INTERVAL,
    OPTION_COUNT,
    OPTION_TREE,
    OPTION_TIMEOUT,
    OPTION_AT_EXIT,
    OPTIONS,
};

#define BIT(number) (1u << (number))
#define ALL_REPORT_FORMATS                                                                         \
    (BIT(FORMAT_TEXT) | BIT(FORMAT_JSON) | BIT(FORMAT_HTML) | BIT(FORMAT_PPROF) |                  \
     BIT(FORMAT_SARIF) | BIT(FORMAT_SUPPRESSIONS))
/* What every result with stacks takes. */
#define RESULT_OPTIONS                                                                             \
    (BIT(OPTION_OUTPUT) | BIT(OPTION_FORMAT) | BIT(OPTION_LIMIT) | BIT(OPTION_DEBUG_DIR))
#define SELECTION_OPTIONS (BIT(OPTION_ONLY) | BIT(OPTION_SKIP))
/* What every report of leaks takes. */
#define REPORT_OPTIONS                                                                             \
    (RESULT_OPTIONS | SELECTION_OPTIONS | BIT(OPTION_SUPPRESSIONS) | BIT(OPTION_BASELINE) |        \
     BIT(OPTION_SHOW_REACHABLE))
_Static_assert(OPTIONS <= 32, "a set of options is an unsigned");

struct settings {
    unsigned given; /* BIT(option) */
    const char *output;
    enum format format;
    size_t limit;
    struct report_options report;
    int error_exitcode;
    const char *snapshot_folder;
    int64_t linger_ns;
    int measure; /* enum growth_measure */
    int64_t interval_ns;
    size_t count;
    int64_t timeout_ns;
    char **operands; /* ends in NULL */
    size_t operand_count;
};

struct command {
    const char *name;
    const char *summary;
    const char *operands;
    const char *help; /* before the options, then \v, then after them */
    unsigned options;
    unsigned formats;
    size_t min_operands, max_operands;
    bool runs_program; /* so the options end at the first operand */
    struct settings defaults;
    int (*run)(struct settings *settings);
};

extern const struct command command_run, command_leaks, command_profile, command_snapshot,
    command_report, command_diff, command_why, command_stat, command_set, command_collect;

/* `arguments` starts at the subcommand's name. Exits after --help or a mistake. Options that the
 * library reads are put in the environment. */
void cli_parse(const struct command *command, int count, char **arguments,
               struct settings *settings);
