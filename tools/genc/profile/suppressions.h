/* Rules for leaks to leave out: LeakSanitizer's lines of the form leak:PATTERN, and Valgrind's in
 * braces. One file may hold both. */
#pragma once

#include "tools/genc/profile/valgrind.h"

struct suppression {
    char *pattern; /* NULL for one of Valgrind's */
    struct valgrind_rule valgrind;
    const char *program_rules; /* if set, it is only for processes that gave these as their own */
    struct snapshot_amount matched;
};

typedef ARRAY(struct suppression) suppressions;

/* Appends the file's rules, or fails with the line at fault. */
void suppressions_read(suppressions *rules, const char *path);
void suppressions_free(suppressions *rules);

/* Adds the rules that the programs themselves gave. Then moves the losses of each matching site,
 * and all that its blocks lead to, from the profile to the rule. */
void suppressions_apply(suppressions *rules, struct profile *profile);
