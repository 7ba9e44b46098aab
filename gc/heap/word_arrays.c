#include "gc/heap/word_arrays.h"

#include "base/own.h"
#include "base/sys.h"
#include "base/window.h"
#include "gc/heap/paging.h"

#include <string.h>
#include <sys/mman.h>

/* Arrays come in powers of two, from one group up, and are cut from whole pages. */
enum { ORDERS = 8 };
#define GROUP_BYTES (WORD_GROUP * sizeof(slot_word))
#define SMALL_PAGES_BYTES HUGE_PAGE_BYTES

static struct pool {
    struct own_buffer spare; /* a stack of unused arrays */
    size_t spare_count, purged_count;
    struct range uncut;
} pools[ORDERS];

uintptr_t words_start;
static size_t used_bytes, mapped_bytes;

static unsigned order_of(size_t count)
{
    return count <= WORD_GROUP ? 0 : 64 - (unsigned)__builtin_clzl((count - 1) / WORD_GROUP);
}

static bool area_cut(size_t bytes, struct range *out)
{
    words_start = window_part(WINDOW_WORDS).start;
    if (used_bytes + bytes > mapped_bytes) {
        bool huge = mapped_bytes >= SMALL_PAGES_BYTES;
        size_t step_bytes = huge ? HUGE_PAGE_BYTES : SMALL_PAGES_BYTES / 8;
        struct range added = {words_start + mapped_bytes, words_start + mapped_bytes + step_bytes};
        if (mapped_bytes == WINDOW_PART_BYTES || !window_map(added))
            return false;
        if (huge && paging_prefers_huge())
            sys_call(SYS_madvise, added.start, step_bytes, MADV_HUGEPAGE);
        mapped_bytes += step_bytes;
    }
    *out = (struct range){words_start + used_bytes, words_start + used_bytes + bytes};
    used_bytes += bytes;
    return true;
}

slot_word *words_take(size_t count)
{
    unsigned order = order_of(count);
    struct pool *pool = &pools[order];
    size_t bytes = GROUP_BYTES << order;
    if (pool->spare_count) {
        slot_word *words = ((slot_word **)pool->spare.data)[--pool->spare_count];
        pool->purged_count = GENC_MIN(pool->purged_count, pool->spare_count);
        return memset(words, 0, bytes);
    }
    if (!range_bytes(pool->uncut) && !area_cut(GENC_MAX(bytes, PAGE_BYTES), &pool->uncut))
        return NULL;
    pool->uncut.start += bytes;
    return (slot_word *)(pool->uncut.start - bytes);
}

void words_give(slot_word *words, size_t count)
{
    struct pool *pool = &pools[order_of(count)];
    if (own_reserve(&pool->spare, (pool->spare_count + 1) * sizeof words))
        ((slot_word **)pool->spare.data)[pool->spare_count++] = words;
}

static void purge_range(struct range range)
{
    if (range_bytes(range))
        sys_call(SYS_madvise, range.start, range_bytes(range), MADV_DONTNEED);
}

void words_purge(void)
{
    for (unsigned order = order_of(PAGE_BYTES / sizeof(slot_word)); order < ORDERS; order++) {
        struct pool *pool = &pools[order];
        size_t bytes = GROUP_BYTES << order;
        struct range run = {0};
        for (; pool->purged_count < pool->spare_count; pool->purged_count++) {
            uintptr_t start = ((uintptr_t *)pool->spare.data)[pool->purged_count];
            if (start == run.end) {
                run.end += bytes;
            } else if (start + bytes == run.start) {
                run.start = start;
            } else {
                purge_range(run);
                run = (struct range){start, start + bytes};
            }
        }
        purge_range(run);
    }
}

void words_purge_small(void)
{
    size_t page_count = used_bytes >> PAGE_SHIFT;
    uint8_t *spare_groups = own_map(page_count + 1);
    if (!spare_groups)
        return;
    for (unsigned order = 0; GROUP_BYTES << order < PAGE_BYTES; order++) {
        const uintptr_t *spares = pools[order].spare.data;
        for (size_t i = 0; i < pools[order].spare_count; i++)
            spare_groups[(spares[i] - words_start) >> PAGE_SHIFT] += 1 << order;
    }
    for (size_t first = 0, end; first < page_count; first = end + 1) {
        for (end = first; spare_groups[end] == PAGE_BYTES / GROUP_BYTES;)
            end++;
        purge_range(
            (struct range){words_start + first * PAGE_BYTES, words_start + end * PAGE_BYTES});
    }
    own_unmap(spare_groups, page_count + 1);
    /* A huge page makes even the part that was never cut resident. */
    if (mapped_bytes > SMALL_PAGES_BYTES)
        purge_range((struct range){words_start + used_bytes, words_start + mapped_bytes});
}

size_t words_number_limit(void)
{
    return used_bytes / sizeof(slot_word);
}
