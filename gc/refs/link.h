/* Links: words of the program's that are zeroed when a block goes. Collector's lock held. */
#pragma once

#include "genc_runtime.h"

#include <stdbool.h>
#include <stdint.h>

/* As genc_link_add. Returns an errno value. */
int link_add(enum genc_link_kind kind, void **link, uintptr_t target);

/* While there are any, no block may move. */
bool link_any(void);

/* World stopped. Zeroes the short links to unmarked blocks, before finalizers bring any back. */
void link_clear_short(bool full);

/* World stopped, marking complete. Zeroes the links to blocks that are gone, and drops those inside
 * such blocks. */
void link_sift(bool full);
