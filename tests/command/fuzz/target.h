/* The snapshot reader's fuzz target. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Repairs the input's size and checksum, so that damage reaches the records; then parses it and
 * renders every result. Returns whether it was accepted. */
bool fuzz_snapshot(const void *data, size_t count);
