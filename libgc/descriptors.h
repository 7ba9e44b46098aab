/* Boehm's mark descriptors, and the kinds and mark procedures that a program defines with them. */
#pragma once

#include "libgc/layer.h"

enum { KIND_UNCOLLECTABLE = 2, KIND_ATOMIC_UNCOLLECTABLE, KIND_FIRST_OWN };

/* A zeroed block of one of the program's kinds, or NULL. */
void *descriptors_alloc_kind(size_t size, int kind);

/* The kind of a traced block; GC_I_NORMAL if it has a descriptor of its own. */
int descriptors_kind_of(const struct genc_description *description);

/* `count` zeroed elements that `descriptor` describes, or NULL. */
void *descriptors_alloc_typed(size_t count, size_t size, GC_word descriptor);

EXPORT extern int GC_gcj_kind;
