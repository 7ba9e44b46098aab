/* Which origins leak. The search finds the names that it knows, and this protects bounded
 * structures that are hidden in any other way. It reads and writes nothing but the accounts that it
 * is given.
 *
 * One loss, however large, may be a structure that was hidden all at once; a leak goes on. Sites
 * that have lost blocks in more than one cycle share an allowance. Those that are losing blocks
 * now, and have more than their fair part of it, are convicted. */
#pragma once

#include "gc/collect/origins/origins.h"

struct convict_rule {
    size_t allowance_bytes;
    uint32_t since_cycle; /* a loss in this cycle or later is a loss now */
};

/* A sign of life lifts an origin's conviction, and doubles its allowance. */
void convict_review(struct site_account *sites);

bool convict_is_due(struct site_account *sites, const struct convict_rule *rule);

void convict_leakers(struct site_account *sites, const struct convict_rule *rule);
