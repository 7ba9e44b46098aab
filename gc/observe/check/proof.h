/* Whether a name is good enough to say that its block is no leak. The collector keeps a block on a
 * suspicion, but here a wrong guess would hide a leak, and all that it leads to. World stopped. */
#pragma once

#include "base/hash_map.h"
#include "gc/collect/names/names.h"
#include "scan/roots/roots.h"

/* All zero is ready. */
struct proofs {
    struct hash_map lists; /* by site and place: whether the offsets there form a list */
};

/* `root` is where the name is, or NULL if it is in a block. */
bool proof_holds(struct proofs *proofs, const struct name *name, const struct root *root);

/* A module's constants and symbols, and genc's variables, are dense with near misses, and no
 * program keeps a name there. */
bool proof_rules_out_place(uintptr_t source, const struct root *root);

void proof_release(struct proofs *proofs);
