/* The roots' contents at one moment, for a copy of the process. Its own view of them would lack
 * registers, the kernel's values and what the program keeps from forks, and shared memory would go
 * on changing. World stopped, or in the copy. */
#pragma once

#include "scan/roots/root.h"

/* A visitor, whose context points to the most bytes that may be saved, as a size_t. */
void saved_roots_add(const struct root *root, void *most_bytes);
bool saved_roots_are_whole(void);

void saved_roots_visit(root_visitor *visit, void *context);

void saved_roots_release(void);
