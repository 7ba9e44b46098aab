/* Whole inputs in memory. */
#pragma once

#include "tools/genc/support/memory.h"

#include <stdbool.h>

typedef ARRAY(char) bytes;

void bytes_append(bytes *all, const void *more, size_t count);

/* Appends until the input ends or `all` holds `limit` bytes, and keeps a NUL after them. On false,
 * errno says why. */
bool bytes_read(bytes *all, int descriptor, size_t limit);
/* The same, for a file relative to an open folder or to AT_FDCWD. */
bool bytes_read_file(bytes *all, int folder, const char *path, size_t limit);
