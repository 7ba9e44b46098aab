/* Blocks that are held in unusual ways, and lost ones that only seem to be. */
#include "scene.h"

#include <stdint.h>

enum { COUNT = 20 };

/* Each holds COUNT blocks of 40 bytes, which point to one of 100. */
static uintptr_t make_pair(void)
{
    void **block = make(40);
    block[1] = make(100);
    return (uintptr_t)block;
}

#define HOLD(name, type, ...)                                                                      \
    SCENE name(void)                                                                               \
    {                                                                                              \
        static __typeof__(type) *volatile table;                                                   \
        table = calloc(COUNT, sizeof(type));                                                       \
        for (volatile int i = 0; i < COUNT; i++) {                                                 \
            __typeof__(type) *item = &table[i];                                                    \
            uintptr_t address = make_pair();                                                       \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
    }

/* Evenly spaced blocks would fit an unknown key no better than their lost neighbours. */
SCENE leave_gap(int count)
{
    static void **volatile gaps;
    while (count--) {
        void **gap = make(40);
        *gap = gaps;
        gaps = gap;
    }
}

HOLD(tagged, uint64_t, *item = address | 0xfffcULL << 48)
HOLD(packed, char[16], memcpy(*item + 1, &address, 8))
HOLD(six_bytes, char[6], memcpy(*item, &address, 6))
HOLD(past_the_end, uint64_t, *item = address + 40)
HOLD(one_based, uint64_t, *item = address - 4)
HOLD(shifted, uint64_t, *item = address << 1 | 1)
HOLD(inverted, uint64_t, *item = ~address)
HOLD(swapped, uint64_t, *item = __builtin_bswap64(address))
HOLD(number, double, *item = (double)address)
HOLD(hex, char[24], sprintf(*item, "h0x%lx", address))
HOLD(decimal, char[24], sprintf(*item, "%lu", address))
HOLD(xor_key, uint64_t, *item = address ^ 0x9e3779b97f4a7c15; leave_gap(i % 3))
HOLD(added_key, uint64_t, *item = address + 0x6a09e667f3bcc908; leave_gap(i % 4))
HOLD(xor_pattern, uint64_t, *item = address ^ 0x5a5a5a5a5a5a5a5a)
HOLD(relative, uint64_t, *item = address - (uintptr_t)item)

static void *volatile roots[4];

SCENE tagged_list(void)
{
    uintptr_t next = 0;
    for (volatile int i = 0; i < COUNT; i++) {
        uintptr_t *node = make(72);
        *node = next;
        next = (uintptr_t)node | (uintptr_t)(i + 1) << 48;
    }
    roots[0] = (void *)next;
}

SCENE offset_list(void)
{
    uintptr_t *last = NULL;
    for (volatile int i = 0; i <= COUNT; i++) {
        uintptr_t *node = make(136);
        if (last)
            *last = (uintptr_t)node - (uintptr_t)last;
        else
            roots[1] = node;
        last = node;
    }
}

/* As fontconfig's patterns hold their elements. */
SCENE few_offsets(void)
{
    static uintptr_t *volatile holders[3];
    for (volatile int i = 0; i < 3; i++) {
        uintptr_t *holder = holders[i] = make(24);
        holder[1] = (uintptr_t)make(250) - (uintptr_t)holder;
    }
}

/* Its head, and so the next node, are held plainly. */
SCENE xor_list(void)
{
    uintptr_t *last = NULL;
    for (volatile int i = 0; i < COUNT + 2; i++) {
        uintptr_t *node = make(168);
        node[2] = (uintptr_t)last;
        if (last)
            last[2] ^= (uintptr_t)node;
        else
            roots[3] = node;
        last = node;
    }
}

/* As `new T[0]` leaves it, for a type with a destructor. */
SCENE empty_array(void)
{
    size_t *count = calloc(1, sizeof *count);
    roots[2] = count + 1;
}

SCENE lose_beside(void)
{
    for (volatile int i = 0; i < COUNT; i++)
        make_pair();
}

SCENE held(void)
{
    void (*const scenes[])(void) = {tagged,  packed,    six_bytes,   past_the_end, one_based,
                                    shifted, inverted,  swapped,     number,       hex,
                                    decimal, relative,  tagged_list, offset_list,  empty_array,
                                    xor_key, added_key, xor_pattern, xor_list,     few_offsets};
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++) {
        scenes[i]();
        lose_beside();
    }
}

SCENE lose_printed(void)
{
    static char log[COUNT * 40];
    char *end = log;
    for (volatile int i = 0; i < COUNT; i++) {
        void *block = make(50);
        end += sprintf(end, "allocated %p\n", block);
        printf("%p%c", block, 0);
    }
    USE(log);
}

/* Each length is the distance to the next block, and only the first block is held. */
SCENE lose_with_lengths(void)
{
    for (volatile int i = 0; i <= COUNT; i++) {
        size_t *block = make(56);
        block[0] = block[2] = 64;
        roots[0] = roots[0] ? roots[0] : block;
    }
}

/* The end of a block is just before the next, whether it is still in use or not. */
SCENE lose_behind_ends(void)
{
    static char *volatile vectors[COUNT][2];
    for (volatile int i = 0; i < 2 * COUNT; i++) {
        char *block = make(88);
        if (i % 2 == 0) {
            vectors[i / 2][0] = block;
            vectors[i / 2][1] = block + 88;
        }
    }
    for (int i = 0; i < COUNT; i += 2) {
        free(vectors[i][0]);
        vectors[i][0] = NULL;
    }
}

/* Only another lost block has the name. */
SCENE lose_named_by_lost(void)
{
    for (volatile int i = 0; i < COUNT / 2; i++) {
        uintptr_t *holder = make(120);
        holder[0] = ~(uintptr_t)make(120);
        holder[1] = ~holder[0] | 1ULL << 60;
        USE(holder);
    }
}

/* A table of offsets has the spacing of the blocks. */
SCENE lose_beside_offsets(void)
{
    static volatile uint64_t offsets[COUNT];
    for (volatile int i = 0; i < COUNT; i++) {
        make(150);
        offsets[i] = (uint64_t)i * 160 + (7ULL << 32);
    }
    USE(offsets);
}

SCENE lose_with_bound_in_frame(void)
{
    char *volatile bounds[COUNT];
    for (volatile int i = 0; i < COUNT; i++)
        bounds[i] = (char *)make(200) + 200;
    USE(bounds);
    exit(7);
}

SCENE decoys(void)
{
    lose_printed();
    lose_with_lengths();
    lose_behind_ends();
    lose_named_by_lost();
    lose_beside_offsets();
    lose_with_bound_in_frame();
}

#define MAKER(number)                                                                              \
    static __attribute__((noinline)) void *make_##number(void)                                     \
    {                                                                                              \
        void *block = make(32 + (number));                                                         \
        USE(block);                                                                                \
        return block;                                                                              \
    }
MAKER(0)
MAKER(1)
MAKER(2)
MAKER(3)
MAKER(4)
MAKER(5)

/* Loses the graph that the arguments give: for each block its maker, and two blocks to point to. */
SCENE graph(void)
{
    static void *(*const makers[])(void) = {make_0, make_1, make_2, make_3, make_4, make_5};
    static void **blocks[1000];
    size_t count = 0;
    for (char **words = arguments + 3; *words; words += 3)
        blocks[count++] = makers[strtol(words[0], NULL, 10)]();
    for (size_t i = 0; i < 2 * count; i++) {
        long to = strtol(arguments[3 + i / 2 * 3 + 1 + i % 2], NULL, 10);
        blocks[i / 2][i % 2] = to < 0 ? NULL : blocks[to];
    }
    USE(blocks);
    memset(blocks, 0, sizeof blocks);
    USE(blocks);
}

int main(int count, char **given)
{
    const struct scene scenes[] = {NAMED(held), NAMED(decoys), NAMED(graph)};
    REQUIRE(count > 2);
    arguments = given;
    play(scenes, sizeof scenes / sizeof *scenes);
    return 7;
}
