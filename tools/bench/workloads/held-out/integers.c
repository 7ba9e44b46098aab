/* Big integers with value semantics: every sum is a new block, and the numbers keep growing. */
#include "workload.h"

enum { TERM_COUNT = 5 };

struct integer {
    size_t limb_count;
    uint64_t limbs[];
};

static struct integer *integer_new(size_t limb_count)
{
    struct integer *number = TAKE(sizeof *number + limb_count * sizeof(uint64_t));
    number->limb_count = limb_count;
    return number;
}

/* `larger` has at least as many limbs. */
static struct integer *add(const struct integer *larger, const struct integer *smaller)
{
    struct integer *sum = integer_new(larger->limb_count + 1);
    unsigned __int128 carry = 0;
    for (size_t i = 0; i < larger->limb_count; i++) {
        carry += larger->limbs[i];
        carry += i < smaller->limb_count ? smaller->limbs[i] : 0;
        sum->limbs[i] = (uint64_t)carry;
        carry >>= 64;
    }
    sum->limbs[larger->limb_count] = (uint64_t)carry;
    sum->limb_count -= !carry;
    return sum;
}

/* Follows a recurrence for `step_count` steps. */
static uint64_t solve(size_t step_count)
{
    struct integer *terms[TERM_COUNT];
    for (size_t i = 0; i < TERM_COUNT; i++) {
        terms[i] = integer_new(1);
        terms[i]->limbs[0] = i + 1;
    }
    for (size_t i = 0; i < step_count; i++) {
        const struct integer *latest = terms[(i + TERM_COUNT - 1) % TERM_COUNT];
        struct integer *partial = add(latest, terms[(i + 2) % TERM_COUNT]);
        struct integer *next = add(partial, terms[i % TERM_COUNT]);
        drop(partial);
        drop(terms[i % TERM_COUNT]);
        terms[i % TERM_COUNT] = next;
        tick();
    }
    uint64_t sum = 0;
    for (size_t i = 0; i < TERM_COUNT; i++) {
        sum = mix(sum, terms[i]->limbs[terms[i]->limb_count / 2]);
        drop(terms[i]);
    }
    return sum;
}

uint64_t workload_run(void)
{
    uint64_t random = 1, sum = 0;
    for (size_t i = scaled(2000); i > 0; i--)
        sum = mix(sum, solve(random_size(&random, 100, 7)));
    return sum;
}
