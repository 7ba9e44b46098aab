/* One line on standard error that follows long work. Shown only on a terminal. */
#pragma once

#include <stddef.h>

/* Cheap enough to call for every item. A `total` of 0 means that the end is unknown. */
void progress_show(const char *activity, size_t done, size_t total);
void progress_clear(void);
