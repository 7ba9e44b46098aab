/* The sites that grew between two moments. */
#pragma once

#include "tools/genc/profile/profile.h"

enum growth_measure { GROWTH_ALL, GROWTH_LOST, GROWTH_REACHABLE };

/* Amounts read as signed. */
struct grown_site {
    const struct site *site;
    struct snapshot_amount measured;
    process_list processes; /* in which it grew */
};

struct growth {
    const struct profile *profile;
    ARRAY(struct grown_site) sites; /* largest growth first */
    size_t omitted_sites;
    struct snapshot_amount totals[AMOUNT_KINDS]; /* shrinking sites included */
    uint64_t elapsed_ns;                         /* 0 unless both moments are of one run */
};

/* `difference` holds the later snapshots less the earlier. A `limit` of 0 keeps every site. */
struct growth growth_build(struct profile *difference, enum growth_measure measure, size_t limit);
void growth_free(struct growth *growth);
