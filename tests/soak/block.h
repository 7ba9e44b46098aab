/* Self-describing blocks from every allocating function, and the check that ends the run. */
#pragma once

#include "tests/api/tools.h"

#define REQUIRE(condition) ((condition) ? (void)0 : soak_fail(__FILE__, __LINE__, #condition))
__attribute__((noreturn)) void soak_fail(const char *file, int line, const char *what);

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_SEQ_CST)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_SEQ_CST)
#define ADD(place, value) __atomic_add_fetch(&(place), value, __ATOMIC_SEQ_CST)
#define EXCHANGE(place, value) __atomic_exchange_n(&(place), value, __ATOMIC_SEQ_CST)

struct block {
    uint64_t stamp, id;
    uint32_t bytes;
    bool is_atomic, is_finalized;
    struct block *child; /* its id is this one's, inverted */
    uint64_t pattern[];
};

/* This thread's seeded numbers. */
extern __thread uint64_t random_state;

static inline uint32_t pick(size_t limit)
{
    return random_below(&random_state, limit);
}

struct block *block_new(uint64_t id);

/* All of one size, from genc_malloc. */
struct block *block_new_movable(uint64_t id);

/* Checks the block and its child. Safe in a signal handler. */
struct block *block_check(struct block *block, uint64_t id);

/* Gives the block a new child, and frees or drops the old one. */
void block_renew_child(struct block *block);

/* Resizes the block, which takes `moved_id` if it moves. */
struct block *block_resize(struct block *block, uint64_t moved_id);

void block_free(struct block *block);
