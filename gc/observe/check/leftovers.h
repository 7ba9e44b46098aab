/* Parts of stacks and registers that the collector scans, but that hold only what finished calls
 * left there, and would hide leaks:
 *   - the frames through which the check was reached: genc's own, those of exit, and a signal's,
 *     except for the registers that they saved;
 *   - the vector registers and the red zone of a thread that libc has put in a system call.
 * World stopped, and the call tree's lock held. */
#pragma once

#include "scan/roots/roots.h"

enum { SCAFFOLD_FRAMES = 24 };

/* Dead, except for the parts that are saved. */
struct scaffold_part {
    struct range frames, vectors;
    size_t saved_count;
    struct range saved[SCAFFOLD_FRAMES + 1];
};

struct scaffold {
    struct scaffold_part caller, other;
    pid_t other_tid;
};

void scaffold_measure(struct scaffold *out);

/* `address` is in `root`. */
bool scaffold_is_dead(struct scaffold *scaffold, const struct root *root, uintptr_t address);
