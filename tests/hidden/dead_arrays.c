/* dead_arrays KIND BYTES
 * Leaks arrays of about that size, beside a few that are in use. Their numbers read as names of
 * other arrays, in one way or another. */
#include "tests/hazards/chance.h"
#include "tests/hazards/hazard.h"

enum { IN_USE = 16, MOST_VALUE = 1 << 26 };

static slot arrays[IN_USE];

/* Each gives an element's bits, from a counter that starts anywhere. */
static uint64_t counting(uint64_t counter)
{
    return counter;
}

static uint64_t moderate(uint64_t counter)
{
    (void)counter;
    return random_below(MOST_VALUE);
}

static uint64_t negative(uint64_t counter)
{
    return -moderate(counter);
}

static uint64_t aligned(uint64_t counter)
{
    return moderate(counter) * 16;
}

static uint64_t sparse(uint64_t counter)
{
    (void)counter;
    return random_below(3) ? 0 : random_next();
}

static uint64_t doubles(uint64_t counter)
{
    union {
        double number;
        uint64_t bits;
    } value = {(double)counter};
    return value.bits;
}

static uint64_t sizes(uint64_t counter)
{
    return counter % 8 ? counter % 5 : 4096;
}

static const struct kind {
    const char *name;
    uint64_t (*element)(uint64_t counter);
    size_t width_bytes;
} kinds[] = {
    {"counting32", counting, 4}, {"counting64", counting, 8}, {"moderate32", moderate, 4},
    {"moderate64", moderate, 8}, {"negative32", negative, 4}, {"aligned32", aligned, 4},
    {"aligned64", aligned, 8},   {"sparse8", sparse, 1},      {"sparse16", sparse, 2},
    {"sparse32", sparse, 4},     {"doubles", doubles, 8},     {"sizes", sizes, 8},
};

int main(int argc, char **argv)
{
    EXPECT(argc == 3);
    const struct kind *kind = kinds;
    while (strcmp(kind->name, argv[1]) != 0)
        EXPECT(++kind < kinds + COUNT(kinds));
    const size_t width = kind->width_bytes;
    const size_t mean_bytes = strtoul(argv[2], NULL, 10);
    /* Large arrays are few, so it takes more of them for chance to show in whole integers. */
    const size_t leak_bytes = mean_bytes >= MB / 4 && width >= 4 ? 2 * LEAK_BYTES : LEAK_BYTES;
    for (size_t leaked = 0; leaked < leak_bytes;) {
        size_t bytes = (mean_bytes / 2 + random_below(mean_bytes)) / width * width;
        char *array = malloc(bytes + sizeof(uint64_t));
        EXPECT(array);
        uint64_t counter = random_below(MOST_VALUE);
        /* Each element overwrites the upper bytes of the one before. */
        for (size_t at = 0; at < bytes; at += width)
            memcpy(array + at, &(uint64_t){kind->element(counter++)}, sizeof(uint64_t));
        arrays[random_below(IN_USE)] = array;
        leaked += bytes;
    }
    return verdict();
}
