/* Writing to a file, and to the genc command. */
#pragma once

#include "base/array.h"

#include <stdint.h>

/* Writes at the end of an open file. Returns 0 or a negative errno. */
long deliver_write(long descriptor, const void *data, size_t bytes);

/* The rest run inside world_enter, and leave the program's descriptors alone. */

/* Reads the command's setting. It is empty unless the command's user could debug this process. */
void deliver_fetch(uint64_t token, char *setting, size_t capacity);

/* Sends a snapshot to the command that chose `token`, if that still waits and is the user's or
 * root's. */
void deliver_to_command(uint64_t token, const struct byte_array *file);
