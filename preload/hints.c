/* Keeps the program's mappings out of genc's windows, where they would block the heap's growth.
 * JavaScript engines and hardened allocators pick their hints at random. */
#include "base/window.h"
#include "gc/heap/altered.h"
#include "preload/next.h"

#include <sys/mman.h>

GENC_EXPORT void *mmap(void *start, size_t bytes, int protection, int flags, int descriptor,
                       off_t offset)
{
    struct range wanted = {(uintptr_t)start, (uintptr_t)start + bytes};
    if (start && !(flags & (MAP_FIXED | MAP_FIXED_NOREPLACE)) && wanted.start < window_own().end &&
        wanted.end > window_heap().start)
        start = NULL;
    if (flags & MAP_FIXED)
        altered_note((uintptr_t)start);
    return NEXT(mmap)(start, bytes, protection, flags, descriptor, offset);
}

GENC_EXPORT void *mmap64(void *start, size_t bytes, int protection, int flags, int descriptor,
                         off_t offset) __attribute__((alias("mmap")));
