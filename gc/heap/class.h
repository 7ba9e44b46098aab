/* Size classes. A slot is larger than its request, so a pointer one past the end stays inside it.
 * Slots step by 16 bytes up to 256, then by eighths of a power of two, with one more just above
 * each power of two, where requests cluster. */
#pragma once

#include "base/compiler.h"
#include "base/range.h"

/* A span is a whole number of units. */
#define UNIT_SHIFT 16
#define UNIT_BYTES ((size_t)1 << UNIT_SHIFT)

enum {
    GRANULE_BYTES = 16,
    CLASS_LARGE = 0, /* a block with a span to itself */
    CLASS_COUNT = 1 + 16 + 10 * 9,
};
#define CLASS_MAX_SLOT_BYTES (256 * KIB)

/* Requests below this find their class in a table, and are served from thread caches. */
#define CLASS_TABLE_LIMIT_BYTES (32 * KIB + 64)

struct size_class {
    uint32_t slot_bytes;
    uint16_t slot_count; /* per span */
    uint8_t unit_count;  /* per span */
};

GENC_SHARED struct size_class size_classes[CLASS_COUNT];
GENC_SHARED uint8_t class_by_granule[CLASS_TABLE_LIMIT_BYTES / GRANULE_BYTES];

void class_init(void);

/* What to ask for to get an aligned slot: the smallest class that holds a multiple of a power of
 * two is itself such a multiple. */
static inline size_t class_aligned_bytes(size_t bytes, size_t alignment)
{
    return bytes | (alignment - 1);
}

/* The smallest class whose slots exceed `bytes` and are aligned, or CLASS_LARGE. */
unsigned class_for(size_t bytes, size_t alignment);
