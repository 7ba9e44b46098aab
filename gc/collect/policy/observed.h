/* All that the policy knows of the world. The functions in this folder are pure: they read no
 * clock, option or heap, and change only the state that they are handed. So tests/policy/ can run
 * them on simulated programs. docs/pacing.md gives the rules and their reasons. */
#pragma once

#include "base/options.h"
#include "base/range.h"

#include <stdint.h>

enum { POLICY_AGES = 16 };

/* The process now. The heap's sizes count outside memory too. */
struct situation {
    const struct options *options;
    uint64_t now_ns;
    size_t used_bytes;
    size_t resident_bytes; /* of the whole process, swap included; SIZE_MAX if unknown */
    /* By GENC_MAX_HEAP or the cgroup, whichever is tighter; SIZE_MAX if there is neither. */
    size_t limit_bytes, headroom_bytes;
    bool program_frees;  /* a fair share of what it has allocated since the last cycle */
    bool replaces_boehm; /* the program was sized for that collector's heap */
};

/* A cycle that has ended. */
struct outcome {
    bool full;
    bool skipped;              /* then only the times, and the sizes before and after, are known */
    bool cloned, wasted_clone; /* a copy of the process marked; or was tried in vain */
    uint64_t ended_ns, total_ns;

    size_t before_bytes, after_bytes;
    size_t meanwhile_bytes; /* allocated while a copy marked, and not counted in `after_bytes` */
    size_t resident_bytes;  /* as it began; SIZE_MAX if unknown */
    size_t dead_bytes;      /* newly found unreachable */
    size_t released_bytes;  /* outside memory that went since the cycle before */

    size_t root_bytes, scanned_bytes, marked_bytes;
    size_t old_bytes, young_bytes, promoted_bytes; /* of those marked */
    size_t survivor_bytes[POLICY_AGES];            /* by their new age */

    /* The quarantine, afterwards. */
    size_t waiting_bytes, held_bytes; /* the latter without what is held for its names */
    size_t doubted_bytes;
    size_t releasable_bytes;  /* of those held, what a full cycle would now reclaim */
    bool decision_is_pending; /* so a prompt next cycle would free memory */
};
