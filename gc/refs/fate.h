/* What a cycle has decided about blocks. World stopped, once marking is complete. */
#pragma once

#include "gc/collect/cycle.h"
#include "gc/collect/mark/pointer.h"
#include "gc/collect/sweep.h"
#include "gc/heap/manual.h"
#include "gc/refs/watch.h"

/* Where the collector keeps the plan of the cycle's sweep. Set as the API starts. */
GENC_SHARED const struct sweep_plan *fate_plan;

static inline bool fate_is_marked(uintptr_t start)
{
    return mark_is_set(block_at(start));
}

/* A block that waits in the quarantine counts as young, because any cycle may reclaim it. */
static inline enum fate fate_of(uintptr_t start)
{
    const slot_word *word = block_at(start).word;
    unsigned state = word_load_state(word);
    if (site_is_manual(word_site(*word)))
        return FATE_OLD;
    if (colour_is_black(state))
        return state_is_old(state) ? FATE_OLD : FATE_YOUNG;
    bool waits = state_is_lost(state) &&
                 !(fate_plan->quarantine.expiring >> (state & STATE_COHORT_MASK) & 1);
    return waits ? FATE_YOUNG : FATE_GONE;
}

static inline enum fate fate_least(enum fate a, enum fate b)
{
    return GENC_MIN(a, b);
}

/* Young if this word, which may be anything, keeps a block that is not old. */
static inline enum fate fate_of_word(const void *word)
{
    struct block targets[2];
    for (size_t i = pointer_targets((uintptr_t)word, 0, targets); i-- > 0;)
        if (fate_of(targets[i].start) != FATE_OLD)
            return FATE_YOUNG;
    return FATE_OLD;
}
