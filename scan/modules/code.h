/* Questions about a few hundred bytes of loaded machine code. Each CPU implements this in its own
 * folder. */
#pragma once

#include "base/range.h"

/* Whether the code that runs straight into the call that ends at `pc` puts this number in a
 * register. It may answer no wrongly. */
bool code_loads_constant(uintptr_t pc, size_t value);

/* Whether the function may move its stack pointer by an amount that varies, as alloca does. It may
 * answer yes wrongly. */
bool code_may_resize_frame(struct range function);

enum { CODE_SHORT_BYTES = 512, CODE_UNCLEAR = -1 };

/* Follows a function from the return address `pc` to its exits, and returns the words that they
 * take off the stack. 0 if it finds none, or over CODE_SHORT_BYTES on the way. CODE_UNCLEAR if they
 * disagree, or go by the frame pointer. */
int code_frame_words(uintptr_t pc);
