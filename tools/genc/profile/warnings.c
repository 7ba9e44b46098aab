#include "tools/genc/profile/warnings.h"

#include "tools/genc/support/fail.h"

#include <inttypes.h>
#include <stdio.h>

const char *warnings_signal_name(uint32_t signal)
{
    static char name[32];
    if (sigabbrev_np((int)signal))
        snprintf(name, sizeof name, "SIG%s", sigabbrev_np((int)signal));
    else
        snprintf(name, sizeof name, "signal %" PRIu32, signal);
    return name;
}

/* `what` follows the process's name, and `detail` follows that. */
static void add(struct warnings *warnings, enum warning_kind kind, const struct process *process,
                const char *what, const char *detail)
{
    char *text = process ? formatted("process %" PRIu32 " (%s) %s%s", process->record.pid,
                                     basename(process->executable), what, detail)
                         : formatted("%s%s", what, detail);
    ARRAY_PUSH(warnings->all, (struct warning){kind, process, text});
    warnings->counts[kind]++;
}

struct warnings warnings_collect(const struct profile *profile)
{
    struct warnings warnings = {0};
    ARRAY_EACH (gap, profile->gaps)
        add(&warnings, WARNING_INCOMPLETE, NULL, *gap, "");
    /* Its cause is the machine's as a rule, and so the same for a thousand processes. */
    const char *imprecision = "";
    ARRAY_EACH (process, profile->processes) {
        if (process->is_excused)
            continue;
        if (process->record.signal)
            add(&warnings, WARNING_SIGNAL, process, "died of ",
                warnings_signal_name(process->record.signal));
        if (process->failure || process->record.cause == SNAPSHOT_UNCHECKED)
            add(&warnings, WARNING_INCOMPLETE, process,
                "was not checked: ", process->failure ?: "it left no snapshot");
        if (process->imprecision && strcmp(process->imprecision, imprecision) != 0) {
            imprecision = process->imprecision;
            add(&warnings, WARNING_IMPRECISE, process, "may have more leaks: ", imprecision);
        }
    }
    return warnings;
}

void warnings_free(struct warnings *warnings)
{
    ARRAY_EACH (warning, warnings->all)
        free(warning->text);
    free(warnings->all.items);
}

void warnings_tell(const struct profile *profile)
{
    struct warnings warnings = warnings_collect(profile);
    ARRAY_EACH (warning, warnings.all)
        if (warning->kind != WARNING_SIGNAL)
            notice("%s", warning->text);
    warnings_free(&warnings);
}
