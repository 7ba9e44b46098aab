/* Which pages of a mapping the process may have written. No thread of the program runs. */
#pragma once

#include "scan/os/mappings.h"

/* Reading a device's memory can have effects, and the program keeps no pointers there. */
bool touched_is_device(const struct mapping *mapping);

/* Both visit runs of whole pages, in order, and return false when they cannot tell. */

/* `range` is page-aligned, and covers only private mappings and gaps. `pagemap` may be negative. */
bool touched_private(long pagemap, struct range range, range_visitor *visit, void *context);

/* `range` is a page-aligned part of the shared `mapping`. */
bool touched_shared(long pagemap, const struct mapping *mapping, struct range range,
                    range_visitor *visit, void *context);

/* Visits the runs of the page-aligned `range` that are in memory. Returns how far it got. */
uintptr_t touched_resident(struct range range, range_visitor *visit, void *context);

/* Any thread. The program is giving this protection to some pages. */
void touched_note_protection(int protection);
