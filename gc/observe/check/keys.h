/* Names that are an address XORed with, or added to, a random 64-bit key. They share their upper
 * half, and one key makes block starts of them all. A small key is not looked for: counters and
 * offsets would match evenly spaced leaks just as well. World stopped. */
#pragma once

#include "base/hash_map.h"
#include "gc/heap/span.h"
#include "gc/observe/check/tracer.h"

enum { KEYS_RECENT_BITS = 9 };

/* Distinct words with the same upper half and lowest four bits. */
struct key_group {
    uint32_t last, count; /* `last` is in `words`, plus 1 */
    uint64_t least, most;
};

struct key_word {
    uint64_t value;
    uint32_t previous; /* of its group, plus 1 */
};

/* All zero is ready. */
struct keys {
    uint64_t recent[1 << KEYS_RECENT_BITS]; /* by what a group shares: the last such word */
    struct ARRAY(struct key_group) groups;
    struct ARRAY(struct key_word) words;
    struct hash_map group_numbers, seen;
};

/* Takes in a word. If its key repeats every two bytes, as in 0x5a5a5a5a5a5a5a5a, it needs no
 * others: then this returns true, with the block that it names. */
bool keys_add(struct keys *keys, uint64_t word, struct block *named);

/* Visits the blocks that the words name, and forgets the words. */
void keys_solve(struct keys *keys, const struct tracer *tracer, block_visitor *visit,
                void *context);
