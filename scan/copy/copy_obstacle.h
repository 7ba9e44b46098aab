/* Whether a copy of the process could harm the program, or be noticed by it. */
#pragma once

#include "base/range.h"

#include <stddef.h>

/* Called once, from the library's constructor. */
void copy_obstacle_init(char *const *environment);

/* Any thread, before it gives MADV_DONTFORK or MADV_WIPEONFORK. */
void copy_obstacle_note_withheld(struct range range);

/* World stopped. Why the process must not be copied now, or NULL. `headroom_bytes` is what its own
 * limits leave. */
const char *copy_obstacle(size_t headroom_bytes);
