/* A limit on the API's blocks alone. Unlike GENC_MAX_HEAP, it never makes malloc fail. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* From the slow path of an allocation. Runs a full cycle before it refuses. */
bool quota_admits(size_t bytes);
