/* A hidden table holds the only pointers to blocks from a site that leaks, and the program moves
 * it, by realloc or by hand. So the table is lost later than they are. */
#include "hidden.h"

enum { EARLY = 12, LATE = 200, LAG = 16 };

static struct {
    slot table;
    size_t size;
} tables[EARLY + LATE];

static OPAQUE void create(int index)
{
    void **table = calloc(FEW, sizeof *table);
    for (int i = 0; i < FEW; i++)
        table[i] = victim_new(BLOCK, index * FEW + i);
    tables[index].table = veil(table);
    tables[index].size = FEW * sizeof *table;
}

static OPAQUE void grow(int index)
{
    for (int twice = 0; twice < 2; twice++) {
        void *table = veil(tables[index].table);
        size_t size = tables[index].size;
        if (index % 2) {
            tables[index].table = veil(realloc(table, 2 * size));
        } else {
            tables[index].table = veil(memcpy(malloc(2 * size), table, size));
            free(table);
        }
        tables[index].size = 2 * size;
    }
}

int main(void)
{
    warm_up(BLOCK);
    for (int index = 0; index < EARLY; index++)
        create(index);
    for (int index = 0; index < EARLY; index++) {
        scrub();
        leak(BLOCK, 8 * MB);
        grow(index);
    }
    /* These move in every phase of the cycle that first misses them. */
    for (int index = EARLY; index < COUNT(tables) + LAG; index++) {
        if (index < COUNT(tables))
            create(index);
        scrub();
        leak(BLOCK, MB / 2);
        if (index >= EARLY + LAG)
            grow(index - LAG);
    }
    leak_hard(BLOCK);
    for (int id = 0; id < COUNT(tables) * FEW; id++)
        victim_check(((void **)veil(tables[id / FEW].table))[id % FEW], BLOCK, id);
    return verdict();
}
