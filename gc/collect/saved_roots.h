/* The roots' contents at one moment, for a copy of the process. Its own view of them would lack
 * registers, the kernel's values and what the program keeps from forks, and shared memory would go
 * on changing. */
#pragma once

#include "scan/roots/roots.h"

/* World stopped. False if a root could not be read, or they come to more than `most_bytes`. */
bool saved_roots_take(size_t most_bytes, struct roots_report *report);

/* The roots have only their views. Never fails, and returns NULL as roots_visit would. */
const char *saved_roots_visit(root_visitor *visit);

void saved_roots_release(void);
