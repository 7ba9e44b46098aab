/* What the kernel holds on the program's behalf. */
#pragma once

#include "base/range.h"

struct kernel_survey {
    const char *failure; /* why the rest is incomplete, or NULL */
    const char *hidden;  /* why some values cannot be read, or NULL; pages may be pinned too */
    bool userfault;      /* the program has a userfaultfd, so touching a page may wait for it */
};

/* No thread of the program runs. Looks at its descriptors and mappings, once per stop. */
const struct kernel_survey *kernel_survey(void);

/* Inside world_enter. What the latest survey found. */
const struct kernel_survey *kernel_last_survey(void);

/* World stopped. Sets `values` to a copy of all epoll data and timer values. Returns why some
 * could not be read, or NULL. */
const char *kernel_values(struct range *values);

/* Inside world_enter. Why some pages may be written without a fault, or NULL. */
const char *kernel_pins(void);

/* Any thread. The program is creating a userfaultfd, which it may hand to another process. */
void kernel_note_userfault(void);
bool kernel_userfault_noted(void);

void kernel_forget(void);
