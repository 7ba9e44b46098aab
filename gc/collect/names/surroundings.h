/* What lies around a word that may be a pointer or a name. Compressed, encrypted and numeric data
 * is full of chance ones, and one of those could keep an endless chain of garbage. */
#pragma once

#include "gc/collect/names/name.h"

enum surroundings {
    SURROUNDINGS_NOISE, /* dense bytes, with no padding, small integer or pointer among them */
    SURROUNDINGS_RECORDS,
    SURROUNDINGS_ALIKE, /* the same two bytes recur twice nearby, or in the next slots */
};

/* `pair` is where two of the word's constant bytes are. `view` holds them, and may be NULL if they
 * are in a slot of under a page. */
enum surroundings surroundings_of(const struct view *view, uintptr_t pair);

/* Copies part of any block, as memory_visit may, into memory that is zero. */
bool surroundings_read(struct block block, size_t offset, size_t bytes, void *out);

/* Whether a read has failed since the last call. What was not read may have shown a name. */
bool surroundings_take_failure(void);
