#include "gc/heap/altered.h"

#include "base/sys.h"
#include "gc/heap/span.h"

#include <sys/mman.h>

void altered_note(uintptr_t address)
{
    if (heap_holds(address) && unit_of(address)->start)
        GENC_STORE(heap.spans[span_of(address)].is_altered, true);
}

bool altered_is_possible(struct block block)
{
    return block.slot_bytes >= PAGE_BYTES && GENC_LOAD(heap.spans[span_of(block.start)].is_altered);
}

void altered_restore(struct range range)
{
    uintptr_t start = align_up(range.start, PAGE_BYTES);
    uintptr_t end = align_down(range.end, PAGE_BYTES);
    if (start < end)
        sys_call(SYS_mmap, start, end - start, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

void altered_release(struct block block, size_t offset_bytes)
{
    if (block.slot_bytes >= ALTERED_MIN_BYTES && altered_is_possible(block))
        altered_restore((struct range){block.start + offset_bytes, block.start + block.slot_bytes});
}
