/* Blocks that the program has declared not to be leaks. They are roots, for the collector too,
 * until they are freed. */
#pragma once

#include "scan/roots/roots.h"

/* False, with errno set, if `pointer` is not into a block or memory runs out. */
bool ignore_add(const void *pointer);

bool ignore_is_root(const struct root *root);
