/* Under a bare GENC_LEAKS=PATH, every process of a tree reports to the one path as it ends, with
 * nobody in charge. So that none wipes out another's leaks, they leave their snapshots in a private
 * folder for that path, and each rewrites the report from all of them.
 *
 * What the folder holds is from the same tree, and not from an earlier run, if it has the same
 * topmost process or was written while this process or that one was alive. */
#pragma once

#include "tools/genc/profile/snapshot.h"

/* Adds the snapshot of a process that is about to end, and returns the folder, which stays locked
 * until this process exits. NULL if there is nowhere to keep it. */
char *family_join(const char *report_path, const struct snapshot *snapshot);
