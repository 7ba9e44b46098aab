/* What a profile has to say about leaks, in the order in which every format shows it. */
#pragma once

#include "tools/genc/profile/suppressions.h"

/* One kind of loss at one site. */
struct leak {
    const struct site *site;
    enum amount_kind kind;
    const struct site *direct_site; /* the one that leads to most of an indirect leak, or NULL */
};

struct report {
    struct profile *profile;
    const suppressions *rules;
    ARRAY(struct leak) leaks; /* largest first */
    size_t omitted_leaks;     /* past the limit; still in the totals */
    struct snapshot_amount totals[AMOUNT_KINDS];
    struct snapshot_amount suppressed;
    bool is_estimate; /* stacks were sampled */
    bool is_complete; /* every process could be checked */
};

/* Applies the rules, adds up equal bad frees, and names the stacks of both. A `limit` of 0 keeps
 * every leak. */
struct report report_build(struct profile *profile, suppressions *rules, size_t limit);

/* Whether there is a leak or a bad free. */
bool report_has_findings(const struct report *report);
/* Whether the site has blocks of any kind. */
bool report_shows_site(const struct site *site);
/* Names the stacks of reachable blocks too. */
void report_name_all_sites(const struct report *report);
