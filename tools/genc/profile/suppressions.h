/* LeakSanitizer's suppression files: lines of the form leak:PATTERN, and comments. */
#pragma once

#include "tools/genc/profile/profile.h"

struct suppression {
    char *pattern;
    struct snapshot_amount matched;
};

typedef ARRAY(struct suppression) suppressions;

/* Appends the file's rules, or fails with the line at fault. */
void suppressions_read(suppressions *rules, const char *path);

/* Moves the losses of each site with a matching frame, and the indirect losses that they lead to,
 * from the profile to the rule. */
void suppressions_apply(suppressions *rules, struct profile *profile);
