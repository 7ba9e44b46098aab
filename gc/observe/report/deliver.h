/* Where a finished snapshot goes. Inside world_enter; the program's descriptors are left alone. */
#pragma once

#include "base/list.h"

#include <stdint.h>

/* Writes it to an open file. Returns 0 or a negative errno. */
long deliver_write(long descriptor, const struct list *file);

/* Saves it as `name` in `directory`, privately and atomically. Returns 0 or a negative errno. */
long deliver_to_directory(const char *directory, const char *name, const struct list *file);

/* Sends it to the command that chose `token`, if that still waits and is the user's or root's. */
void deliver_to_command(uint64_t token, const struct list *file);
