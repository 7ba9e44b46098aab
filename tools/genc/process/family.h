/* Under a bare GENC_LEAKS=PATH, every process of a tree reports to the one path as it ends, with
 * nobody in charge. So that none wipes out another's leaks, they leave their snapshots in a private
 * folder for that path, and each rewrites the report from all of them.
 *
 * What the folder holds is from an earlier run only if the tree's topmost process was created after
 * the last report began, and is not a forked orphan, whose parent must have reported already. */
#pragma once

#include "tools/genc/profile/snapshot.h"

/* Adds the snapshot of a process that is about to end, and returns the folder, which stays locked
 * until this process exits. NULL if there is nowhere to keep it. */
char *family_join(const char *report_path, const struct snapshot *snapshot);
