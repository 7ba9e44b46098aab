/* Which processes a report is about. */
#pragma once

#include "tools/genc/profile/profile.h"

typedef ARRAY(char *) process_patterns;

struct selection {
    process_patterns only, skip;
    bool skips_system; /* programs of the distribution's that allocated through no other code */
};

/* A shell pattern for a program's name, or if it has a slash, for its path or a folder above it. */
void selection_add(process_patterns *patterns, const char *pattern);

/* Whether the command runs other programs to build and test a project, as make does. */
bool selection_is_build_tool(const char *program);

/* Marks the processes that are left out, and empties their shares. Returns what they had lost. */
struct snapshot_amount selection_apply(const struct selection *selection, struct profile *profile);
