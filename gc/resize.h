/* A block's usable size, and changing it. */
#pragma once

#include <stddef.h>

/* As realloc, for a pointer that is not NULL and a size that is not 0. A block keeps its site. */
void *alloc_resize(void *pointer, size_t bytes);

/* 0 if `pointer` is not a block. */
size_t alloc_usable_bytes(const void *pointer);
