/* Double, interior and foreign frees, counted by the stacks of the call and of the allocation. */
#pragma once

#include "base/array.h"

#include <stdint.h>

struct misuse {
    uint32_t kind; /* enum snapshot_bad_free_kind */
    uint32_t node, allocation_node;
    uint64_t count;
};

/* Only while stacks are recorded. */
void misuse_note(const void *pointer);

struct misuses ARRAY(struct misuse);

/* Call tree's lock held. */
const struct misuses *misuse_all(void);

/* In the child. */
void misuse_after_fork(void);
