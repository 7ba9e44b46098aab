/* Which soft references let go of their targets. The rest hold them by an ordinary pointer, so
 * a cache is marked like anything else: in slices, and on several cores. */
#pragma once

#include "gc/collect/state/client.h"

/* World stopped, before a full cycle marks anything. */
void soft_release(const struct cycle_facts *facts);
