/* The values that the kernel holds on the program's behalf, and will hand back to it. */
#pragma once

#include "base/range.h"

struct kernel_values {
    struct range copy;   /* words in genc's memory */
    const char *failure; /* why some could not be read, or NULL */
    const char *hidden;  /* why it may hold others that cannot be read, or NULL */
};

/* World stopped. Asks the kernel once per stop. */
const struct kernel_values *kernel_values(void);
