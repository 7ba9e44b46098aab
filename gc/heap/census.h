/* Goes through the different side words of a span. Neighbours mostly share their history, so there
 * are few, and a vector pass for each is far quicker than a branch for each slot. It works on a
 * copy, so the words may change meanwhile. */
#pragma once

#include "gc/heap/class.h"
#include "gc/heap/span.h"

struct census {
    const struct unit *unit;
    size_t slot_count;
    slot_word word; /* the current one; never 0, which is a free slot */
    size_t first;   /* the first slot that has it */
    _Alignas(64) slot_word left[UNIT_BYTES / GRANULE_BYTES + WORD_GROUP];
};

void census_open(struct census *census, size_t span);

/* Moves to the next word. Between two calls, call one of the three below. */
bool census_next(struct census *census);

/* Each returns how many slots have the current word. */
size_t census_count(struct census *census);
size_t census_replace(struct census *census, slot_word word); /* world stopped */
size_t census_visit(struct census *census, void (*visit)(struct block block, void *context),
                    void *context);
