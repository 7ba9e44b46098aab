#include "gc/observe/check/keys.h"

#define SHARED_BITS 0xffffffff0000000fU

enum {
    GROUP_MIN = 8,
    STALE_SHARE = 8, /* at most one word in so many may name a block that has gone */
    WORDS_MAX = 1 << 22,
    TRIALS_MAX = 1 << 24,
};

struct key {
    uint64_t value;
    bool is_xor;
};

struct solver {
    const struct keys *keys;
    const struct tracer *tracer;
    const struct key_group *group;
    struct key best;
    unsigned best_site;
    bool has_rival; /* the blocks of another site fit as well, so neither is proven */
    bool is_whole;  /* it accounts for all of its site's blocks, which a chance fit seldom does */
    size_t best_hits, trial_count;
    struct hash_map site_counts; /* of unmarked blocks */
};

static bool names_block(uint64_t word, struct key key, struct block *block)
{
    return block_find_exact((void *)(key.is_xor ? word ^ key.value : word - key.value), block);
}

/* Unlike a small number, a round one, or a pointer to other memory. */
static bool looks_random(uint64_t word)
{
    int ones = __builtin_popcount((uint32_t)(word >> 32));
    return (word >> 56) - 1 < UINT8_MAX - 1 && ones >= 8 && ones <= 24;
}

static void join(struct keys *keys, uint64_t word)
{
    if (keys->words.count == WORDS_MAX || hash_map_get(&keys->seen, word))
        return;
    uint64_t number = hash_map_get(&keys->group_numbers, word & SHARED_BITS);
    if (!number && ARRAY_PUSH(&keys->groups, (struct key_group){.least = word, .most = word}))
        hash_map_put(&keys->group_numbers, word & SHARED_BITS, number = keys->groups.count);
    struct key_group *group = number ? &keys->groups.items[number - 1] : NULL;
    if (group && hash_map_put(&keys->seen, word, true) &&
        ARRAY_PUSH(&keys->words, (struct key_word){word, group->last}))
        *group = (struct key_group){(uint32_t)keys->words.count, group->count + 1,
                                    GENC_MIN(group->least, word), GENC_MAX(group->most, word)};
}

bool keys_add(struct keys *keys, uint64_t word, struct block *named)
{
    uint64_t top = word >> 48;
    if (!top || top == UINT16_MAX)
        return false;
    if (names_block(word, (struct key){top * 0x0001000100010001U, true}, named))
        return true;
    uint64_t *recent =
        &keys->recent[(word & SHARED_BITS) * HASH_MAP_MULTIPLIER >> (64 - KEYS_RECENT_BITS)];
    if (!looks_random(word))
        return false;
    if (*recent != word && !((*recent ^ word) & SHARED_BITS) &&
        GENC_MAX(*recent, word) - GENC_MIN(*recent, word) < 2 * range_bytes(heap_range())) {
        join(keys, *recent);
        join(keys, word);
    }
    *recent = word;
    return false;
}

/* Gives up as soon as the key cannot be the best. */
static void try_key(struct solver *solver, struct key key, unsigned site)
{
    size_t hits = solver->group->count;
    for (uint32_t number = solver->group->last; number && hits >= solver->best_hits;) {
        const struct key_word *word = &solver->keys->words.items[number - 1];
        struct block block;
        hits -= !names_block(word->value, key, &block) || word_site(*block.word) != site ||
                *tracer_mark(solver->tracer, block);
        number = word->previous;
        solver->trial_count++;
    }
    bool is_whole = hits == hash_map_get(&solver->site_counts, site);
    bool is_tied = hits == solver->best_hits && solver->best_site;
    solver->has_rival |= is_tied && is_whole == solver->is_whole && site != solver->best_site;
    if (hits > solver->best_hits || (is_tied && is_whole && !solver->is_whole)) {
        solver->has_rival = false;
        solver->is_whole = is_whole;
        solver->best_site = site;
        solver->best = key;
        solver->best_hits = hits;
    }
}

/* Supposes that the group's least word names this block. Where its most then names none, the key is
 * not worth a trial. */
static void try_block(struct block block, void *context)
{
    struct solver *solver = context;
    const struct key_group *group = solver->group;
    bool is_settled =
        solver->best_hits == group->count && word_site(*block.word) == solver->best_site;
    if (is_settled || solver->trial_count > TRIALS_MAX || *tracer_mark(solver->tracer, block) ||
        word_site(*block.word) < SITE_MALLOC)
        return;
    const struct key candidates[] = {{group->least ^ block.start, true},
                                     {group->least - block.start, false}};
    for (size_t i = 0; i < GENC_COUNT(candidates); i++) {
        struct block other;
        if (names_block(group->most, candidates[i], &other))
            try_key(solver, candidates[i], word_site(*block.word));
    }
}

static void count_block(struct block block, void *context)
{
    struct solver *solver = context;
    unsigned site = word_site(*block.word);
    if (!*tracer_mark(solver->tracer, block))
        hash_map_put(&solver->site_counts, site, hash_map_get(&solver->site_counts, site) + 1);
}

void keys_solve(struct keys *keys, const struct tracer *tracer, block_visitor *visit, void *context)
{
    struct solver solver = {.keys = keys, .tracer = tracer};
    ARRAY_EACH (group, &keys->groups) {
        if (group->count < GROUP_MIN || solver.trial_count > TRIALS_MAX)
            continue;
        if (!solver.group)
            span_each_block(count_block, &solver);
        solver.group = group;
        solver.best_site = 0;
        solver.best_hits = group->count - group->count / STALE_SHARE - 1;
        solver.trial_count += GENC_MIN(words_number_limit(), (size_t)TRIALS_MAX / 8);
        span_each_block(try_block, &solver);
        struct block block;
        bool is_proven = solver.best_site && !solver.has_rival && solver.trial_count <= TRIALS_MAX;
        for (uint32_t number = is_proven ? group->last : 0; number;
             number = keys->words.items[number - 1].previous)
            if (names_block(keys->words.items[number - 1].value, solver.best, &block))
                visit(block, context);
    }
    hash_map_release(&solver.site_counts);
    ARRAY_RELEASE(&keys->groups);
    ARRAY_RELEASE(&keys->words);
    hash_map_release(&keys->group_numbers);
    hash_map_release(&keys->seen);
}
