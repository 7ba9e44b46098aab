#include "gc/heap/stale.h"

#include "gc/heap/word.h"

enum { REMEMBERED_CYCLES = 8 };

static bool has_reclaimed, always_large;
static uint8_t cycles_left[CLASS_COUNT + STALE_SITE_KINDS];

static uint8_t *kind_of(unsigned class_index, unsigned site)
{
    return &cycles_left[class_index == CLASS_LARGE ? CLASS_COUNT + site % STALE_SITE_KINDS
                                                   : class_index];
}

bool stale_needs_zeroing(unsigned class_index, unsigned site)
{
    if (class_index == CLASS_LARGE && always_large)
        return true;
    bool is_big = class_index == CLASS_LARGE || size_classes[class_index].slot_bytes >= PAGE_BYTES;
    return GENC_LOAD(has_reclaimed) && (!is_big || GENC_LOAD(*kind_of(class_index, site)));
}

void stale_always_zero_large(void)
{
    always_large = true;
}

void stale_note_reclaimed(void)
{
    GENC_STORE(has_reclaimed, true);
}

void stale_note_pointers(unsigned class_index, unsigned site)
{
    GENC_STORE(*kind_of(class_index, site), REMEMBERED_CYCLES);
}

struct stale_kinds stale_kinds(void)
{
    struct stale_kinds noted;
    for (size_t kind = 0; kind < GENC_COUNT(cycles_left); kind++)
        noted.cycles_left[kind] = cycles_left[kind];
    return noted;
}

void stale_set_kinds(const struct stale_kinds *noted)
{
    for (size_t kind = 0; kind < GENC_COUNT(cycles_left); kind++)
        GENC_STORE(cycles_left[kind], noted->cycles_left[kind]);
}

void stale_note_cycle(void)
{
    for (size_t kind = 0; kind < GENC_COUNT(cycles_left); kind++)
        GENC_STORE(cycles_left[kind], cycles_left[kind] - (cycles_left[kind] > 0));
}
