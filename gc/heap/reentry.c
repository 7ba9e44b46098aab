#include "gc/heap/reentry.h"

#include "base/sys.h"
#include "gc/heap/class.h"

#include <sys/mman.h>

#define AREA_BYTES (64 * MIB)

static uintptr_t area;
static size_t used_bytes;

static uintptr_t area_get(void)
{
    uintptr_t found = GENC_LOAD(area);
    if (found)
        return found;
    long made = sys_call(SYS_mmap, 0, AREA_BYTES, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (sys_failed(made))
        return 0;
    if (__atomic_compare_exchange_n(&area, &found, made, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        return (uintptr_t)made;
    sys_call(SYS_munmap, made, AREA_BYTES);
    return found;
}

/* A block's size precedes it. */
void *reentry_alloc(size_t bytes, size_t alignment_bytes)
{
    uintptr_t start = area_get();
    if (!start || bytes >= AREA_BYTES || alignment_bytes >= AREA_BYTES)
        return NULL;
    alignment_bytes = GENC_MAX(alignment_bytes, GRANULE_BYTES);
    bytes = align_up(bytes + 1, GRANULE_BYTES);
    size_t end = GENC_ADD(used_bytes, alignment_bytes + bytes);
    if (end > AREA_BYTES)
        return NULL;
    size_t *block = (size_t *)align_down(start + end - bytes, alignment_bytes);
    block[-1] = bytes;
    return block;
}

size_t reentry_bytes(const void *pointer)
{
    uintptr_t start = GENC_LOAD(area);
    bool inside = start && range_holds((struct range){start + GRANULE_BYTES, start + AREA_BYTES},
                                       (uintptr_t)pointer);
    return inside ? ((const size_t *)pointer)[-1] : 0;
}
