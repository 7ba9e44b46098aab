/* Which pages of a shared mapping are in the page table, for a process that has dropped privileges
 * and may no longer open its page map. No thread of the program runs. */
#pragma once

#include "scan/os/mappings.h"
#include "scan/roots/regions.h"

/* Sets `present` to those of `mapping`, sorted. `known` is sorted, and its pages in the mapping are
 * certain to be present. False on failure. */
bool present_find(const struct mapping *mapping, const struct regions *known,
                  struct regions *present);
