/* The C library that the private copies of libunwind and libelf see. It takes memory from genc's
 * own window, has no descriptors, and has no locks: one thread at a time calls them. */
#pragma once

#include <stdint.h>

/* The function's address, or 0. */
uintptr_t imports_find(const char *name);
