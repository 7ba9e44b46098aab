/* The side word: 32 bits per slot, kept apart from the blocks, which have no headers or links.
 *
 * The low half is the site, written by the thread that allocates or frees. The next byte is the
 * collector's state. Allocation stores the whole word, so a slot never passes on a mark. The state
 * of a free or cached slot means nothing, unless it is STATE_ZEROED. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>

typedef uint32_t slot_word;

enum {
    SITE_FREE,           /* in its span's pool */
    SITE_CACHED,         /* in a thread's cache, or on its way to or from one */
    SITE_FREED,          /* freed under GENC_FREE=defer, and waiting to become unreachable */
    SITE_MANAGED,        /* from the API, so reclaimed without quarantine; likewise the next two */
    SITE_TYPED,          /* scanned by the layout that its last bytes name */
    SITE_ATOMIC,         /* never scanned; comes just before SITE_MALLOC for site_is_opaque */
    SITE_MALLOC,         /* this and every higher value: the call site of a malloc block */
    SITE_LIMIT = 0xff00, /* values from here on are not sites */
    SITE_COUNT = 0x10000,
};

/* A colour is a mark that is cleared by changing what the current colour is: the young one in
 * every cycle, the old one in every full cycle. */
enum {
    STATE_NEW = 0x00,     /* allocated since the last cycle */
    STATE_OLD = 0x02,     /* | old colour */
    STATE_HELD = 0x04,    /* | old colour: unreachable, but spared by the quarantine */
    STATE_ZEROED = 0x08,  /* of a cached slot, and never of a block: all its bytes are zero */
    STATE_LOST = 0x20,    /* | cohort: unreachable, and waiting in the quarantine */
    STATE_YOUNG = 0x40,   /* | young colour | age */
    STATE_WATCHED = 0x80, /* a flag: the collector's clients hear when the block goes */
    STATE_COUNT = 256,

    STATE_OLD_COLOUR = 0x01,
    STATE_YOUNG_COLOUR = 0x10,
    STATE_AGE_MASK = 0x0f,
    STATE_COHORT_MASK = 0x1f,
    STATE_DOUBTED_AGE = 0x0f, /* of a block that is young only because it may have a name */
};

enum { WORD_SITE_MASK = 0xffff, WORD_STATE_SHIFT = 16 };

static inline unsigned word_site(slot_word word)
{
    return word & WORD_SITE_MASK;
}

static inline unsigned word_state(slot_word word)
{
    return word >> WORD_STATE_SHIFT;
}

static inline slot_word word_make(unsigned site, unsigned state)
{
    return (slot_word)(site | state << WORD_STATE_SHIFT);
}

static inline bool word_is_block(slot_word word)
{
    return word_site(word) > SITE_CACHED;
}

/* Each half is stored alone, so that the collector and a running thread never undo each other. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the site comes first");

typedef uint16_t site_half __attribute__((may_alias));

static inline void word_set_site(slot_word *word, unsigned site)
{
    GENC_STORE(*(site_half *)word, (uint16_t)site);
}

static inline void word_set_state(slot_word *word, unsigned state)
{
    GENC_STORE(((uint8_t *)word)[2], (uint8_t)state);
}

static inline unsigned word_load_state(const slot_word *word)
{
    return GENC_LOAD(((const uint8_t *)word)[2]);
}

static inline bool state_is_new(unsigned state)
{
    return (state & ~STATE_WATCHED) == STATE_NEW;
}

static inline bool state_is_young(unsigned state)
{
    return state & STATE_YOUNG;
}

static inline bool state_is_doubted(unsigned state)
{
    return state_is_young(state) && (state & STATE_AGE_MASK) == STATE_DOUBTED_AGE;
}

static inline bool state_is_lost(unsigned state)
{
    return state & STATE_LOST;
}

static inline bool state_is_held(unsigned state)
{
    return (state & ~(STATE_WATCHED | STATE_OLD_COLOUR)) == STATE_HELD;
}

static inline bool word_is_quarantined(slot_word word)
{
    return state_is_lost(word_state(word)) || state_is_held(word_state(word));
}

/* Held blocks are part of the old space. */
static inline bool state_is_old(unsigned state)
{
    return (state & ~(STATE_WATCHED | STATE_OLD_COLOUR)) == STATE_OLD || state_is_held(state);
}
