/* Stacks for a terminal. */
#pragma once

#include "tools/genc/profile/profile.h"

#include <stdio.h>

struct stack_writer {
    FILE *out;
    const struct profile *profile;
    bool *lacks_lines; /* by module: its offsets were printed, so its build id is needed */
};

struct stack_writer stacks_begin(FILE *out, const struct profile *profile);
/* Lists the modules whose offsets were printed. */
void stacks_end(struct stack_writer *writer);

/* One line, with no number. */
void stacks_write_frame(struct stack_writer *writer, const struct location *location,
                        const struct frame *frame);
/* Marks the user's own frame unless it is the first, and folds the C++ library's inner frames. */
void stacks_write(struct stack_writer *writer, const struct site *site);
/* The innermost calls alone, further indented. */
void stacks_write_top(struct stack_writer *writer, const struct site *site);
