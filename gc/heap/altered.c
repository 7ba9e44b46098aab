#include "gc/heap/altered.h"

#include "base/sys.h"
#include "base/window.h"
#include "gc/heap/span.h"
#include "scan/stop/world.h"

#include <errno.h>
#include <string.h>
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

/* The kernel looks at the old range first. It can never grow this far, past genc's own memory. */
static bool spans_mappings(struct range pages)
{
    return sys_call(SYS_mremap, pages.start, range_bytes(pages), window_own().end - pages.start,
                    0) == -EFAULT;
}

static void copy_used_pages(uintptr_t to, uintptr_t from, size_t bytes)
{
    for (size_t offset = 0; offset < bytes; offset += PAGE_BYTES)
        if (!range_page_is_zero(from + offset))
            memcpy((void *)(to + offset), (const void *)(from + offset), PAGE_BYTES);
}

/* The copy is a root until it is in place, and then counts as written, like any new mapping. */
static void replace_with_copy(void *argument)
{
    struct range pages = *(struct range *)argument;
    size_t bytes = range_bytes(pages);
    long copy =
        sys_call(SYS_mmap, 0, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (sys_failed(copy))
        return;
    copy_used_pages((uintptr_t)copy, pages.start, bytes);
    if (!sys_failed(
            sys_call(SYS_mremap, copy, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, pages.start)))
        return;
    /* A failed call may have unmapped its target. */
    if (window_map(pages))
        copy_used_pages(pages.start, (uintptr_t)copy, bytes);
    sys_call(SYS_munmap, copy, bytes);
}

/* A write between the copy and the move would be lost, so no thread or handler may run. */
static void unify_alone(void *argument)
{
    struct range *pages = argument;
    if (world_run_alone(replace_with_copy, pages))
        *pages = (struct range){0};
}

void altered_unify(struct range range, bool may_move)
{
    struct block block;
    struct range pages = range_pages(range);
    if (range.start % PAGE_BYTES || !block_find(range.start, &block) ||
        range_bytes(pages) > block.start + block.slot_bytes - range.start ||
        altered_is_possible(block) || !spans_mappings(pages))
        return;
    world_enter(unify_alone, &pages);
    /* Nothing uses pages that may move. */
    if (range_bytes(pages) && may_move)
        replace_with_copy(&pages);
}

bool altered_restore(struct range range)
{
    uintptr_t start = align_up(range.start, PAGE_BYTES);
    uintptr_t end = align_down(range.end, PAGE_BYTES);
    return start >= end ||
           !sys_failed(sys_call(SYS_mmap, start, end - start, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
}

bool altered_release(struct block block, size_t offset_bytes)
{
    return block.slot_bytes < ALTERED_MIN_BYTES || !altered_is_possible(block) ||
           altered_restore(
               (struct range){block.start + offset_bytes, block.start + block.slot_bytes});
}
