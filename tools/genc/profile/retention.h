/* What keeps the blocks of a site reachable. */
#pragma once

#include "tools/genc/profile/profile.h"

struct step {
    const struct site *site;
    struct snapshot_amount held;
    struct snapshot_amount retained;
};

/* A root, and the steps from it down to the site. */
struct path {
    const struct root *root;
    bool has_many_roots; /* words of one variable or frame, as in a hash table */
    ARRAY(struct step) steps;
};

struct retained_site {
    const struct site *site;
    ARRAY(struct path) paths; /* the one that holds most first */
};

struct retention {
    const struct profile *profile;
    ARRAY(struct retained_site) sites; /* most reachable bytes first */
    size_t omitted_sites;
};

/* `selector` is a site's id, a pattern for any of its frames, or NULL for every site. A `limit` of
 * 0 keeps all that are selected. */
struct retention retention_build(struct profile *profile, const char *selector, size_t limit);
void retention_free(struct retention *retention);
