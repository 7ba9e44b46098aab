/* What a profile has to say, in the order in which every format shows it. */
#pragma once

#include "tools/genc/profile/baseline.h"
#include "tools/genc/profile/selection.h"
#include "tools/genc/profile/suppressions.h"
#include "tools/genc/profile/warnings.h"

struct report_options {
    struct selection selection;
    suppressions rules;
    struct baseline baseline;
    bool shows_reachable;
    bool shows_all_sites; /* to a viewer that ranks them itself, so the lists are left unsorted */
    bool shows_usage;     /* a heap profile, in place of the leaks */
};

enum list_kind {
    LIST_LEAKS,
    LIST_KNOWN,
    LIST_ENCODED,
    LIST_REACHABLE,
    LIST_PEAK,
    LIST_ALLOCATED,
    LIST_TEMPORARY,
    LISTS,
};

/* One kind of amount at one site. */
struct entry {
    const struct site *site;
    enum amount_kind kind;
    struct snapshot_amount amount;
    uint64_t grown_from; /* a known leak's blocks in the baseline, if it has more now */
};

struct listing {
    bool is_shown;
    ARRAY(struct entry) entries; /* largest first */
    size_t omitted;              /* past the limit; still in the totals */
};

/* Equal bad frees, which are a run of the profile's. */
struct bad_free_group {
    const struct bad_free *first, *end;
    uint64_t count;
};

struct report {
    struct profile *profile;
    const struct report_options *options;
    struct listing lists[LISTS];
    ARRAY(struct bad_free_group) bad_frees;
    struct warnings warnings;
    struct snapshot_amount totals[AMOUNT_KINDS];
    struct snapshot_amount suppressed;
    struct snapshot_amount left_out; /* lost in processes that were not chosen */
    size_t left_out_processes;
    size_t unseen_known; /* leaks of the baseline that did not occur */
    bool is_estimate;    /* stacks were sampled */
    bool is_complete;    /* every process could be checked */
    char *troubles;      /* "1 bad free; the check is incomplete", or "" */
    char *verdict;       /* "No leaks found" only if there is nothing else to say */
};

/* Applies the options to the profile, and names the stacks that are listed. A `limit` of 0 keeps
 * every entry. */
struct report report_build(struct profile *profile, struct report_options *options, size_t limit);
void report_free(struct report *report);

/* Whether there is a new leak or a bad free. */
bool report_fails(const struct report *report);
/* Whether there is nothing to list and nothing to warn of. */
bool report_is_empty(const struct report *report);
/* Whether the site has blocks of any kind that a page or a pprof file shows. */
bool report_shows_site(const struct report *report, const struct snapshot_amount *amounts);
/* Names the stacks of all those. */
void report_name_all_sites(const struct report *report);
