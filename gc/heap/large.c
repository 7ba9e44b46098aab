#include "gc/heap/large.h"

#include "base/section.h"
#include "base/sys.h"
#include "base/window.h"
#include "gc/heap/altered.h"
#include "gc/heap/backing.h"
#include "gc/heap/pages.h"
#include "gc/heap/paging.h"
#include "gc/heap/span.h"
#include "gc/heap/stale.h"
#include "scan/stop/wipe.h"

#include <string.h>
#include <sys/mman.h>

/* From here up, a block starts on a huge page, and moving page tables is quicker than memcpy.
 * Lower, and the kernel's list of mappings could grow long. */
#define REMAP_BYTES (16 * MIB)
/* More than this is zeroed by the kernel, as it is touched. */
#define FILL_MAX_BYTES (256 * MIB)

enum { SAMPLE_PAGES = 4 };

static size_t units_for(size_t bytes)
{
    return (bytes >> UNIT_SHIFT) + 1;
}

/* Judges by a few pages. Filling such memory with zeros would make all of it resident. */
static bool looks_sparse(struct range range)
{
    size_t step_bytes = align_down(range_bytes(range) / SAMPLE_PAGES, PAGE_BYTES);
    size_t used_count = 0;
    for (size_t i = 0; i < SAMPLE_PAGES; i++)
        used_count += !range_page_is_zero(range.start + i * step_bytes + step_bytes / 2);
    return used_count <= SAMPLE_PAGES / 2;
}

static void zero(struct range range)
{
    size_t bytes = range_bytes(range);
    if (bytes >= FILL_MAX_BYTES || (bytes >= HUGE_PAGE_BYTES && looks_sparse(range))) {
        pages_lock();
        backing_use_small_pages(unit_index(range.start), bytes >> UNIT_SHIFT);
        pages_unlock();
        if (sys_call(SYS_madvise, range.start, bytes, MADV_DONTNEED) == 0)
            return;
    }
    memset((void *)range.start, 0, bytes);
}

static GENC_NOINLINE void *take_block(size_t bytes, size_t alignment_bytes, bool zeroed,
                                      unsigned site)
{
    if (bytes >= WINDOW_BYTES || alignment_bytes >= WINDOW_BYTES)
        return NULL;
    size_t natural_bytes = bytes >= REMAP_BYTES ? HUGE_PAGE_BYTES : UNIT_BYTES;
    struct range dirty;
    pages_lock();
    size_t span =
        span_new_large(units_for(bytes), GENC_MAX(alignment_bytes, natural_bytes), site, &dirty);
    if (span) {
        *heap.units[span].words = SITE_CACHED;
        heap_add_used((ptrdiff_t)heap.units[span].slot_bytes);
    }
    pages_unlock();
    if (!span)
        return NULL;
    if (dirty.start && (zeroed || stale_needs_zeroing(CLASS_LARGE, site)))
        zero(dirty);
    return block_publish((void *)unit_address(span), heap.units[span].words, site);
}

/* Until it is published, no cycle would reclaim the block. */
void *large_alloc(size_t bytes, size_t alignment_bytes, bool zeroed, unsigned site)
{
    section_enter();
    void *block = take_block(bytes, alignment_bytes, zeroed, site);
    section_leave();
    /* Its dead frames name the neighbouring blocks, which an idle or ended thread would keep. */
    wipe_shallow();
    return block;
}

void large_delete(size_t span)
{
    *heap.units[span].words = SITE_FREE;
    heap_add_used(-(ptrdiff_t)heap.units[span].slot_bytes);
    span_delete(span);
}

bool large_free(uintptr_t start)
{
    pages_lock();
    const struct unit *unit = unit_of(start);
    bool valid = unit->start == start && unit->class_index == CLASS_LARGE;
    if (valid && altered_release(unit_block(unit, 0), 0))
        large_delete(unit_index(start));
    else if (valid)
        *unit->words = SITE_CACHED; /* for good */
    pages_unlock();
    return valid;
}

bool large_resize(uintptr_t start, size_t bytes)
{
    if (bytes >= WINDOW_BYTES)
        return false;
    size_t span = unit_index(start);
    size_t old_count = span_unit_count(span);
    size_t count = units_for(bytes);
    unsigned site = word_site(*heap.units[span].words);
    struct range dirty = {0};
    section_enter();
    pages_lock();
    bool fits =
        count <= old_count || pages_take_at(span + old_count, count - old_count, site, &dirty);
    if (fits) {
        if (!altered_release(unit_block(&heap.units[span], 0), count << UNIT_SHIFT))
            count = old_count;
        span_set_large_length(span, count);
        heap_add_used((ptrdiff_t)((count - old_count) << UNIT_SHIFT));
    }
    if (count < old_count) {
        heap_clear_units(span + count, old_count - count);
        pages_give(span + count, old_count - count);
    }
    pages_unlock();
    if (dirty.start && stale_needs_zeroing(CLASS_LARGE, site))
        zero(dirty);
    section_leave();
    return fits;
}

/* The lock keeps cycles out while the contents are in neither place. Moved pages do not count as
 * written, so only a block that is still to be traced may receive them. */
static bool remap(void *to, void *from, size_t bytes)
{
    pages_lock();
    bool moved = false;
    if (word_load_state(unit_of((uintptr_t)to)->words) == STATE_NEW) {
        moved = !sys_failed(sys_call(SYS_mremap, from, bytes, bytes,
                                     MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP, to));
        /* A failed call may have unmapped its target. */
        if (!moved)
            window_map((struct range){(uintptr_t)to, (uintptr_t)to + bytes});
        /* The pages bring their own size along, which the regions' flags do not know. */
        size_t first = unit_index((uintptr_t)to);
        paging_set_huge(first, bytes >> UNIT_SHIFT, paging_is_huge(first));
    }
    pages_unlock();
    return moved;
}

void large_move(void *to, void *from, size_t bytes)
{
    size_t moved_bytes = align_down(bytes, HUGE_PAGE_BYTES);
    /* Moving page tables would take along what the program has mapped over the block. */
    if (bytes < REMAP_BYTES || altered_is_possible(block_at((uintptr_t)from)) ||
        !remap(to, from, moved_bytes))
        moved_bytes = 0;
    memcpy((char *)to + moved_bytes, (char *)from + moved_bytes, bytes - moved_bytes);
}
