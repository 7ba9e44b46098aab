/* The only pointers are one past the end of blocks that exactly fill a likely size class.
 * The program re-executes itself for each size. */
#include "hazard.h"

static const size_t sizes[] = {16, 32, 64, 4096, MB};
static char *volatile ends[VICTIMS];

int main(int argc, char **argv)
{
    int step = argc > 1 ? atoi(argv[1]) : 0;
    size_t size = sizes[step];
    int count = size == MB ? 16 : VICTIMS;

    warm_up(size);
    for (int i = 0; i < count; i++)
        ends[i] = (char *)victim_new(size, i) + size;
    leak_hard(size);
    for (int i = 0; i < count; i++)
        victim_check(ends[i] - size, size, i);
    if (victims_damaged)
        fail(CORRUPT, "%ld victims of size %zu damaged", victims_damaged, size);
    verdict();

    if (step + 1 < COUNT(sizes)) {
        char next[] = {(char)('0' + step + 1), '\0'};
        EXPECT(execl(argv[0], argv[0], next, (char *)NULL) != -1);
    }
    return 0;
}
