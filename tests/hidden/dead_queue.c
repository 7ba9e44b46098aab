/* dead_queue random|text|integers|pointers|filled
 * A queue's items are never freed, so each dead one points to the next, and a name of any would
 * keep all that follow. Beside it lies data with as many chance names as gigabytes of it would
 * have. */
#include "tests/hazards/chance.h"
#include "tests/hazards/queue.h"

enum { DATA_BYTES = MB, HITS = 64, HIT_BYTES = DATA_BYTES / HITS };

static char *volatile data;

static void make_data(char kind)
{
    data = malloc(DATA_BYTES);
    EXPECT(data);
    for (size_t at = 0; at < DATA_BYTES; at += 8) {
        uint64_t word = kind == 'i' || kind == 'p' ? random_below(8 * MB) : random_next();
        char digits[9];
        snprintf(digits, sizeof digits, "%08x", (unsigned)word);
        memcpy(data + at, kind == 't' ? (void *)digits : &word, 8);
    }
}

/* Runs of one integer, as memset leaves. Some lead to an item from every place in turn. */
static void make_filled(void)
{
    enum { RUN_INTEGERS = 500 };
    uint32_t *integers = malloc(DATA_BYTES);
    EXPECT(integers);
    for (size_t i = 0; i < DATA_BYTES / sizeof *integers; i++)
        integers[i] = (uint32_t)(4 * MB + i / RUN_INTEGERS * 40004);
    data = (char *)integers;
}

static OPAQUE void plant(char kind, char *place)
{
    uintptr_t address = (uintptr_t)tail + (random_below(2) ? random_below(ITEM) : 0);
    uint64_t word = address | random_next() << 45;
    unsigned count = (unsigned)random_below(64);
    word = kind == 'i' ? address - (uintptr_t)place : word << count | word >> (-count & 63);
    char digits[32];
    snprintf(digits, sizeof digits, "%lx", address);
    memcpy(place, kind == 't' ? (void *)digits : &word, kind == 't' ? 12 : kind == 'i' ? 4 : 8);
    if (kind == 'i')
        memcpy(place + 4, &(uint32_t){(uint32_t)random_below(MB)}, 4);
}

/* An integer that, with the zero byte before it, is an unaligned pointer. */
static OPAQUE void plant_pointer(char *place)
{
    while ((uintptr_t)tail % 256) {
        put();
        get();
    }
    memcpy(place, &(uint64_t){(uintptr_t)tail >> 8}, 8);
}

int main(int argc, char **argv)
{
    EXPECT(argc == 2);
    bool is_filled = argv[1][0] == 'f';
    if (is_filled)
        make_filled();
    else
        make_data(argv[1][0]);
    for (size_t i = 0; i < LEAK_BYTES / ITEM; i++) {
        put();
        if (i >= WAITING)
            get();
        if (!is_filled && i % WAITING == 0 && i / WAITING < HITS) {
            char *place = data + i / WAITING * HIT_BYTES + HIT_BYTES / 2;
            if (argv[1][0] == 'p')
                plant_pointer(place);
            else
                plant(argv[1][0], place);
            scrub();
        }
    }
    return verdict();
}
