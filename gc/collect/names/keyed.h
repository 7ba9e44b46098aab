/* Names that are XORed with, or offset from, an unknown constant. The differences between such
 * names are differences between blocks. That shows which call site they belong to, but where a
 * site's blocks lie evenly, not which block has which name. So the evidence is for the whole site,
 * and each name speaks for a bounded number of its blocks, unless the constant looks random. No
 * thread of the program runs. */
#pragma once

#include "gc/collect/names/samples.h"

enum { KEYED_CELLS = 4096 };

struct keyed_site {
    unsigned site;
    bool is_at_risk;          /* the others matter only if they may own a cluster */
    bool was_named, was_sole; /* by the last verdict */

    /* What keyed_site_add gathers. */
    size_t count, hidden_count;
    size_t least_bytes; /* of a slot */
    size_t place_count; /* of the granules */
    uint64_t classes[2];
    uint64_t granules[KEYED_CELLS / 64]; /* of a unit, where its blocks can start */
    uint64_t units[KEYED_CELLS / 64];    /* where its blocks start, modulo KEYED_CELLS */

    /* The verdict. */
    bool is_named;
    bool is_linked;    /* its lost blocks name each other */
    bool is_sole;      /* no other site accounts for its names */
    bool is_contested; /* another site fits the same names */
    bool is_settled;   /* by their exact number */
};

/* The span has `count` blocks of this site, which pointers may or may not reach. */
void keyed_site_add(struct keyed_site *site, size_t span, size_t count, bool are_hidden);

/* The most hidden blocks that a site can have and still be named. */
size_t keyed_most_blocks(const struct name_samples *samples);

/* `is_exact` is whether the samples count every word once, and the sites every block. */
void keyed_judge(const struct name_samples *samples, struct keyed_site *sites, size_t count,
                 bool is_exact);
