/* Which pages of private mappings the process may have written. No thread of the program runs. */
#pragma once

#include "base/range.h"

/* Visits runs of whole pages, in order, and returns false when it cannot tell. `range` is
 * page-aligned, and covers only private mappings and gaps. `pagemap` may be negative. */
bool touched_private(long pagemap, struct range range, range_visitor *visit, void *context);
