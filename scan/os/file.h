/* Reading a file in the caller's own descriptor table. Failure is a negative errno. */
#pragma once

#include "base/array.h"

/* Read-only and close-on-exec. Other threads would see the number: see scan/os/descriptor.h. */
long file_open(const char *path);

/* Reads from the start to the end, adds a terminating zero, and returns the length. */
long file_read(long descriptor, struct byte_array *text);
