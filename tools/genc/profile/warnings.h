/* What a reader must know before believing that a program has no leaks. Every format shows these.
 */
#pragma once

#include "tools/genc/profile/profile.h"

enum warning_kind { WARNING_INCOMPLETE, WARNING_SIGNAL, WARNING_IMPRECISE, WARNING_KINDS };

struct warning {
    enum warning_kind kind;
    const struct process *process; /* that it is about, or NULL */
    char *text;
};

struct warnings {
    ARRAY(struct warning) all;
    size_t counts[WARNING_KINDS];
};

struct warnings warnings_collect(const struct profile *profile);
void warnings_free(struct warnings *warnings);

/* "SIGSEGV". Valid until the next call. */
const char *warnings_signal_name(uint32_t signal);

/* On standard error, all but the signals, which a shell reports itself. */
void warnings_tell(const struct profile *profile);
