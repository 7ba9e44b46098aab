/* The leaks of an earlier JSON report. Each of its calls accounts for at most one of today's, so a
 * second leak in the same function is new. */
#pragma once

#include "tools/genc/profile/profile.h"

/* The sites that are one chain of source lines. */
struct baseline_call {
    uint64_t names, lines; /* see fingerprint.h */
    uint32_t code;
    struct snapshot_amount amount;
    uint64_t key; /* by which calls are being paired */
    struct baseline_call *partner;
};

typedef ARRAY(struct baseline_call) baseline_calls;

struct baseline {
    char *path; /* NULL if there is no baseline */
    baseline_calls calls;
};

struct baseline_result {
    uint64_t *grown_from; /* by site: the baseline's number of blocks if it lost more, or 0 */
    size_t unseen_calls;  /* of the baseline's: fixed, or not run */
};

/* Adds the report's leaks, or fails with what is wrong with it. */
void baseline_read(struct baseline *baseline, const char *path);

/* Moves the losses that the baseline accounts for to AMOUNT_KNOWN. */
struct baseline_result baseline_apply(struct baseline *baseline, struct profile *profile);
