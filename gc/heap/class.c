#include "gc/heap/class.h"

#include "base/check.h"

#include <string.h>

enum { LINEAR_LIMIT_BYTES = 256, STEPS = 8 };

struct size_class size_classes[CLASS_COUNT];
uint8_t class_by_granule[CLASS_TABLE_LIMIT_BYTES / GRANULE_BYTES];

/* A span is as short as it can be while wasting at most an eighth. */
static void class_define(unsigned index, size_t slot_bytes)
{
    size_t span_bytes = UNIT_BYTES;
    while (span_bytes % slot_bytes > span_bytes / 8)
        span_bytes += UNIT_BYTES;
    size_classes[index] =
        (struct size_class){(uint32_t)slot_bytes, (uint16_t)(span_bytes / slot_bytes),
                            (uint8_t)(span_bytes / UNIT_BYTES)};

    size_t first = size_classes[index - 1].slot_bytes / GRANULE_BYTES;
    if (slot_bytes <= CLASS_TABLE_LIMIT_BYTES)
        memset(class_by_granule + first, (int)index, slot_bytes / GRANULE_BYTES - first);
}

void class_init(void)
{
    unsigned index = 1;
    for (size_t bytes = GRANULE_BYTES; bytes <= LINEAR_LIMIT_BYTES; bytes += GRANULE_BYTES)
        class_define(index++, bytes);
    for (size_t power = LINEAR_LIMIT_BYTES; power < CLASS_MAX_SLOT_BYTES; power *= 2) {
        class_define(index++, power + (power < KIB ? GRANULE_BYTES : 64));
        for (size_t step = 1; step <= STEPS; step++)
            class_define(index++, power + step * power / STEPS);
    }
    GENC_CHECK(index == CLASS_COUNT);
}

unsigned class_for(size_t bytes, size_t alignment)
{
    if (bytes >= CLASS_MAX_SLOT_BYTES || alignment > UNIT_BYTES)
        return CLASS_LARGE;
    bytes = class_aligned_bytes(bytes, alignment);
    unsigned index = class_by_granule[GENC_MIN(bytes, CLASS_TABLE_LIMIT_BYTES - 1) / GRANULE_BYTES];
    while (size_classes[index].slot_bytes <= bytes)
        index++;
    return index;
}
