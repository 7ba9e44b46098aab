/* Why a leak check is made, and what its caller learns. */
#pragma once

#include "format/snapshot.h"

#include <stdbool.h>

struct occasion {
    enum snapshot_cause cause;
    int signal;          /* for SNAPSHOT_AT_SIGNAL */
    uint64_t token;      /* for SNAPSHOT_REQUESTED and SNAPSHOT_COUNTERS_ONLY */
    const char *refusal; /* why the command's request was not carried out, or NULL */

    /* Results. */
    int error; /* why what is lost is unknown, or 0 */
    uint64_t lost_blocks;
};

static inline bool cause_is_an_end(enum snapshot_cause cause)
{
    return cause == SNAPSHOT_AT_EXIT || cause == SNAPSHOT_AT_SIGNAL || cause == SNAPSHOT_AT_EXEC;
}
