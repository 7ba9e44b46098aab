/* The text of source lines, as hashes: they tell calls apart wherever the lines have moved. */
#pragma once

#include <stdint.h>

/* Blanks do not count. 0 if the line cannot be read. Each file is read once. */
uint64_t lines_hash(const char *path, unsigned line);
