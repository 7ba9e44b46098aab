/* The calls for blocks that other files of the layer build on. */
#pragma once

#include "libgc/layer.h"

EXPORT void *GC_malloc(size_t size);
EXPORT void *GC_malloc_atomic(size_t size);
EXPORT void *GC_malloc_uncollectable(size_t size);
EXPORT void *GC_malloc_atomic_uncollectable(size_t size);
EXPORT void *GC_generic_malloc(size_t size, int kind);
EXPORT void *GC_gcj_malloc(size_t size, void *type);
EXPORT void *GC_malloc_explicitly_typed(size_t size, GC_word descriptor);
EXPORT void *GC_realloc(void *block, size_t size);
EXPORT char *GC_strdup(const char *text);
EXPORT char *GC_strndup(const char *text, size_t limit);
EXPORT void GC_free(void *block);
EXPORT void *GC_base(void *pointer);
