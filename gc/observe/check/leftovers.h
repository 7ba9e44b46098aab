/* Parts of stacks and registers that the collector scans, but that hold only what finished calls
 * left there, and would hide leaks:
 *   - the frames through which the check was reached: genc's own, those of exit, and a signal's,
 *     except for the registers that they saved;
 *   - the vector registers and the red zone of a thread that libc has put in a system call.
 * World stopped, and the call tree's lock held. */
#pragma once

#include "scan/roots/roots.h"

enum { LEFTOVERS_FRAMES = 24 };

/* Dead, except for the parts that are saved. */
struct leftovers_part {
    struct range frames, vectors;
    size_t saved_count;
    struct range saved[LEFTOVERS_FRAMES + 1];
};

struct leftovers {
    struct leftovers_part caller, other;
    pid_t other_tid;
};

void leftovers_measure(struct leftovers *out);

/* `address` is in `root`. */
bool leftovers_is_dead(struct leftovers *leftovers, const struct root *root, uintptr_t address);
