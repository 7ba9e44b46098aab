/* Double, interior and foreign frees, counted by the stacks of the call and of the allocation. */
#pragma once

#include "base/list.h"

#include <stdint.h>

struct misuse {
    uint32_t kind; /* enum snapshot_bad_free_kind */
    uint32_t node, allocation_node;
    uint64_t count;
};

/* Only while stacks are recorded. */
void misuse_note(const void *pointer);

/* Call tree's lock held. A list of struct misuse. */
const struct list *misuse_all(void);

/* In the child. */
void misuse_after_fork(void);
