/* Files in GENC_SNAPSHOT_DIR. A process that gives up root may be unable to write there, or even to
 * reach it. So while it still can, it makes a folder inside for its next user, and holds that open.
 * Failure is a negative errno. */
#pragma once

#include "base/array.h"

#include <sys/types.h>

/* Inside world_enter. A saved file is private, and appears whole. */
long folder_save(const char *name, const struct byte_array *file);
void folder_remove(const char *name);

/* At any time, also in the child of a vfork. `is_alone` if no other thread can exist. */
void folder_append(const char *name, const void *data, size_t bytes, bool is_alone);

/* Before the process takes on that user. */
void folder_prepare_for(uid_t user);

/* Before it confines itself, as to another root, which an open folder would lead out of. */
void folder_let_go(void);
