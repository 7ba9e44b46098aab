/* What marking does to a block's state. A cycle's rule is a table from state to next state, so one
 * lookup ages, promotes or revives a block. A block is black (marked) when its state maps to
 * itself. A minor cycle leaves the old colour alone, which makes old marks stick. */
#pragma once

#include "gc/heap/word.h"

enum colour_rule {
    COLOUR_REACHED, /* from the roots: lost and held blocks come back as old ones */
    COLOUR_HELD,    /* from a block that the quarantine spares: lost blocks become held */
    COLOUR_LOST,    /* from a block that waits in the quarantine: white blocks wait with it */
    COLOUR_DOUBTED, /* from what may be a pointer or name: kept, but only until the next cycle */
};

GENC_SHARED uint8_t colour_next[STATE_COUNT];

/* Whitens the young blocks, and the old ones too if `full`, and selects COLOUR_REACHED. A block is
 * promoted by the cycle that brings its age to `tenure_age`. */
void colour_begin(bool full, unsigned tenure_age, unsigned new_cohort);

void colour_select(enum colour_rule rule);

/* The state of an old block that this cycle has marked. */
unsigned colour_old_state(void);

/* The state of a young block, of no age, that this cycle has not marked. */
unsigned colour_white_young_state(void);

static inline bool colour_is_black(unsigned state)
{
    return colour_next[state] == state;
}
