/* dead_arrays counting|random 4|8
 * Leaks large arrays of integers of that many bytes, beside a few that are in use. Such integers
 * read as the shifted addresses of large blocks. */
#include "tests/hazards/chance.h"
#include "tests/hazards/hazard.h"

enum { IN_USE = 16, MOST_VALUE = 1 << 26 };

static slot arrays[IN_USE];

int main(int argc, char **argv)
{
    EXPECT(argc == 3);
    size_t width = strtoul(argv[2], NULL, 10);
    for (size_t leaked = 0; leaked < 2 * LEAK_BYTES;) {
        size_t bytes = (MB / 4 + random_below(MB / 2)) / width * width;
        char *array = malloc(bytes);
        EXPECT(array);
        uint64_t value = random_below(MOST_VALUE);
        for (size_t at = 0; at < bytes; at += width) {
            value = argv[1][0] == 'c' ? value + 1 : random_below(MOST_VALUE);
            if (width == 4)
                *(uint32_t *)(array + at) = (uint32_t)value;
            else
                *(uint64_t *)(array + at) = value;
        }
        arrays[random_below(IN_USE)] = array;
        leaked += bytes;
    }
    return verdict();
}
