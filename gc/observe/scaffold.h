/* The frames through which a leak check was reached: genc's own and, at exit, those of exit itself.
 * They lie where the program's finished calls did, and their unused words would keep those calls'
 * pointers. Only the registers that they saved are roots. */
#pragma once

#include "base/range.h"
#include "scan/frame.h"

enum { SCAFFOLD_FRAMES = 24 };

struct scaffold {
    struct range frames;
    size_t count;
    struct range saved[SCAFFOLD_FRAMES];
};

/* Call tree's lock held. `innermost` is the frame that called world_enter. */
void scaffold_measure(struct scaffold *out, struct frame innermost);

bool scaffold_is_dead(const struct scaffold *scaffold, uintptr_t address);
