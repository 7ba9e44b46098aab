/* One thread keeps moving the only pointers between long-lived blocks while another leaks. */
#include "hazard.h"

enum { SHELVES = 256, PLACES = 64 };

struct place {
    slot victim;
    uint64_t id;
};

static struct place *shelves[SHELVES];
static uint64_t last_id;

static void renew(struct place *place)
{
    place->id = ++last_id;
    place->victim = victim_new(BLOCK, place->id);
}

static struct place *any_place(unsigned *seed)
{
    struct place *shelf = shelves[rand_r(seed) % SHELVES];
    return &shelf[rand_r(seed) % PLACES];
}

static void *shuffler(void *unused)
{
    unsigned seed = 1;
    for (long swaps = 1; leaking(); swaps++) {
        struct place *a = any_place(&seed), *b = any_place(&seed), held = *a;
        *a = *b;
        *b = held;
        if (swaps % 1024 == 0) {
            victim_check(a->victim, BLOCK, a->id);
            renew(a);
        }
    }
    return unused;
}

int main(void)
{
    for (int i = 0; i < SHELVES; i++)
        EXPECT((shelves[i] = calloc(PLACES, sizeof(struct place))));
    warm_up(BLOCK);
    for (int i = 0; i < SHELVES; i++)
        for (int j = 0; j < PLACES; j++)
            renew(&shelves[i][j]);
    pthread_t shuffling = start(shuffler, NULL);
    join(start(leaker, NULL));
    join(shuffling);
    for (int i = 0; i < SHELVES; i++)
        for (int j = 0; j < PLACES; j++)
            victim_check(shelves[i][j].victim, BLOCK, shelves[i][j].id);
    return verdict();
}
