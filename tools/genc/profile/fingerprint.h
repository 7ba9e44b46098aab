/* What identifies a site from one build to the next. */
#pragma once

#include "tools/genc/profile/profile.h"

struct fingerprint {
    /* Of the functions in the stack. The runtime's frames do not count, since they differ between
     * machines, nor do the repeats of a recursion. */
    uint64_t names;
    /* Of the same frames' lines. Within one build, it tells the calls of one function apart. */
    uint64_t lines;
    ARRAY(uint64_t) seen;
};

/* A frame, as a profile or a JSON report has it. Strings may be NULL. */
struct fingerprint_frame {
    const char *short_name, *file, *module;
    unsigned line;
    uint64_t offset;
};

/* Innermost first, into a zeroed fingerprint. */
void fingerprint_add(struct fingerprint *print, const struct fingerprint_frame *frame);
void fingerprint_finish(struct fingerprint *print);

/* These need a named site. */
struct fingerprint fingerprint_of_site(const struct site *site);
/* Of what the calls say: the text of their lines, or without sources, their offsets in their
 * functions. It stays the same when code moves. */
uint32_t fingerprint_code(const struct site *site);
