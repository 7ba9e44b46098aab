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
    data = calloc(1, DATA_BYTES);
    EXPECT(data);
    for (size_t at = 0; kind != 'f' && at < DATA_BYTES; at += 8) {
        uint64_t word = kind == 'i' || kind == 'p' ? random_below(8 * MB) : random_next();
        char digits[9];
        snprintf(digits, sizeof digits, "%08x", (unsigned)word);
        memcpy(data + at, kind == 't' ? (void *)digits : &word, 8);
    }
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

/* A run of one integer, as memset leaves, leads to each item of a span in turn. */
static OPAQUE void plant_run(char *place)
{
    uint32_t offset = (uint32_t)((uintptr_t)tail - (uintptr_t)place);
    for (size_t at = 0; at < HIT_BYTES / 4; at += sizeof offset)
        memcpy(place + at, &offset, sizeof offset);
}

int main(int argc, char **argv)
{
    EXPECT(argc == 2);
    make_data(argv[1][0]);
    for (size_t i = 0; i < LEAK_BYTES / ITEM; i++) {
        put();
        if (i >= WAITING)
            get();
        if (i % WAITING == 0 && i / WAITING < HITS) {
            char *place = data + i / WAITING * HIT_BYTES + HIT_BYTES / 2;
            if (argv[1][0] == 'p')
                plant_pointer(place);
            else if (argv[1][0] != 'f')
                plant(argv[1][0], place);
            else if (i / WAITING == HITS - 1)
                plant_run(place);
            scrub();
        }
    }
    return verdict();
}
