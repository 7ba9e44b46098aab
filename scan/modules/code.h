/* Questions about a few hundred bytes of loaded machine code. They match bytes without decoding, so
 * they may answer yes wrongly. Each CPU implements this in its own folder. */
#pragma once

#include "base/range.h"

/* Whether the code puts this number in a register. */
bool code_loads_constant(struct range code, size_t value);

/* Whether the function may move its stack pointer by an amount that varies, as alloca does. */
bool code_may_resize_frame(struct range function);
