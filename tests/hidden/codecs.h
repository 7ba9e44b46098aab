/* The ways in which ordinary software keeps a pointer that no scan takes for one. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { NAME_MAX_BYTES = 32 };

/* Either a name stands for one address, or the link in each block leads on from its neighbour. */
struct codec {
    const char *title;
    size_t bytes;
    void (*encode)(void *name, uintptr_t address);
    uintptr_t (*decode)(const void *name);
    void (*append)(uintptr_t *first, uintptr_t *last, uintptr_t *fresh);
    uintptr_t (*follow)(uintptr_t before, const uintptr_t *here);
};

/* NULL if there is none. `amount` is how far to shift, for those that ask. */
const struct codec *codec_open(const char *title, unsigned amount, uint64_t key);
