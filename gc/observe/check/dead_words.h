/* Parts of stacks and registers that the collector scans, but that hold only what finished calls
 * left there, and would hide leaks:
 *   - the frames through which the check was reached: genc's own, those of exit, and a signal's,
 *     except for the registers that they saved;
 *   - the vector registers and the red zone of a thread that libc has put in a system call.
 * World stopped, and the call tree's lock held. */
#pragma once

#include "scan/roots/roots.h"

enum { DEAD_WORDS_FRAMES = 24 };

/* Dead, except for the parts that are saved. */
struct dead_words_part {
    struct range frames, vectors;
    size_t saved_count;
    struct range saved[DEAD_WORDS_FRAMES + 1];
};

struct dead_words {
    struct dead_words_part caller, other;
    pid_t other_tid;
};

void dead_words_measure(struct dead_words *out);

/* `address` is in `root`. */
bool dead_words_hold(struct dead_words *dead_words, const struct root *root, uintptr_t address);
