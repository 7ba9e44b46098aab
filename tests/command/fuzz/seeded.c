/* Feeds the fuzz target seeded mutations of a snapshot: seeded SNAPSHOT ROUNDS */
#include "tests/command/fuzz/target.h"
#include "tools/genc/support/bytes.h"

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>

static size_t pick(size_t bound)
{
    return (size_t)random() % bound;
}

/* Most fields are 32-bit indices, which go wrong at small and at extreme values. */
static void mutate(bytes *file)
{
    static const uint32_t extremes[] = {INT32_MAX, 0x80000000, UINT32_MAX - 1, UINT32_MAX};
    uint32_t *word = (uint32_t *)file->items + pick(file->count / sizeof *word);
    switch (pick(4)) {
    case 0:
        *word = pick(64);
        break;
    case 1:
        *word = extremes[pick(ARRAY_SIZE(extremes))];
        break;
    case 2:
        *word += pick(17) - 8;
        break;
    default:
        file->items[pick(file->count)] = (char)pick(256);
    }
}

int main(int count, char **arguments)
{
    static bytes seed, file;
    if (count != 3 || !bytes_read_file(&seed, AT_FDCWD, arguments[1], SIZE_MAX))
        return 2;
    long rounds = strtol(arguments[2], NULL, 10), accepted = 0;
    /* Every round would say that the snapshot's modules are missing. */
    stderr = fopen("/dev/null", "w");
    srandom(1);
    for (long round = 0; round < rounds; round++) {
        file.count = 0;
        bytes_append(&file, seed.items, seed.count);
        for (size_t i = pick(6) + 1; i > 0; i--)
            mutate(&file);
        accepted += fuzz_snapshot(file.items, pick(16) ? file.count : pick(file.count));
    }
    printf("%ld of %ld inputs were accepted\n", accepted, rounds);
    /* Otherwise the mutations would test only one side of the reader. */
    return accepted > rounds / 10 && accepted < rounds - rounds / 10 ? 0 : 1;
}
