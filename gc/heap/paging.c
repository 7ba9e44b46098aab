#include "gc/heap/paging.h"

#include "base/check.h"
#include "base/options.h"
#include "base/sys.h"
#include "base/text.h"
#include "gc/heap/rules.h"
#include "scan/os/descriptor.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>

enum { KINDS = 61, WORDS_PER_SAMPLE = 4, MOST_SKIPS = 15, HUGE_PAGE_ORDER = 9 };

/* A sample that fails leaves page tables behind, so each failure in a row skips more turns. */
static struct kind {
    uint32_t site, first, count;
    uint8_t failures, skips;
} kinds[1 + KINDS];

static bool host_keeps_huge_pages, heap_is_recycled;

/* With free page reporting, the kernel hands free blocks of this order and up to the hypervisor. */
void paging_learn_host(void)
{
    struct byte_array text = {0};
    bool reclaims =
        descriptor_read("/sys/module/page_reporting/parameters/page_reporting_order", &text) > 0;
    const char *order = text.items;
    reclaims = reclaims && *order != '-' && text_scan_number(&order, 10) <= HUGE_PAGE_ORDER;
    GENC_STORE(host_keeps_huge_pages, !reclaims);
    ARRAY_RELEASE(&text);
}

void paging_note_recycling(bool is_recycled)
{
    GENC_STORE(heap_is_recycled, is_recycled);
}

bool paging_allows_huge(void)
{
    bool is_dear = !GENC_LOAD(host_keeps_huge_pages) && !GENC_LOAD(heap_is_recycled);
    return options.huge_pages && heap_span_bytes() >= rules_huge_heap_bytes(is_dear);
}

/* The kernel does the reading, because the program may have protected the page. This call wakes
 * nobody, and fails with EAGAIN if the word is not 0. */
static bool word_is_written(uintptr_t address)
{
    return sys_call(SYS_futex, address, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, address, 0) == -EAGAIN;
}

/* Slots smaller than a page leave none of a span's pages untouched. */
static bool page_is_written(uintptr_t page)
{
    const struct unit *unit = unit_of(page);
    if (unit->start && unit->slot_bytes < PAGE_BYTES)
        return true;
    for (size_t i = 0; i < WORDS_PER_SAMPLE; i++)
        if (word_is_written(page + i * 261 * sizeof(uint32_t)))
            return true;
    return false;
}

/* The steps are uneven, so that no stride of the program's meets them all. */
static bool is_dense(struct range range)
{
    size_t step_pages = GENC_MAX(range_bytes(range) / PAGE_BYTES / DENSITY_SAMPLES, 1);
    unsigned misses = 0;
    for (size_t i = 0; i < DENSITY_SAMPLES && misses <= DENSITY_MISSES; i++) {
        size_t page = i * step_pages + (i + unit_index(range.start)) * 40503 % 65521 % step_pages;
        misses += !page_is_written(range.start + page * PAGE_BYTES);
    }
    return misses <= DENSITY_MISSES;
}

bool paging_predict_dense(size_t first, size_t count, unsigned site)
{
    GENC_ASSERT(heap_pages_are_locked());
    struct kind *kind = &kinds[site == PAGING_SHARED ? KINDS : site % KINDS];
    if (kind->site != site)
        *kind = (struct kind){.site = site};
    struct range earlier = unit_range(kind->first, kind->count);
    kind->first = (uint32_t)first;
    kind->count = (uint32_t)count;
    if (!paging_allows_huge() || !rules_sample_suffices(count * UNIT_BYTES, range_bytes(earlier)))
        return false;
    if (kind->skips) {
        kind->skips--;
        return false;
    }
    /* The span that opens a region often starts in the one before, and is not written yet. */
    while (site == PAGING_SHARED && range_bytes(earlier) > UNIT_BYTES &&
           unit_is_free(unit_index(earlier.end - 1)))
        earlier.end -= UNIT_BYTES;
    bool dense = is_dense(earlier);
    kind->skips = dense ? 0 : kind->failures;
    kind->failures = dense ? 0 : (uint8_t)GENC_MIN(kind->failures + 1, MOST_SKIPS);
    return dense;
}

void paging_set_huge(size_t first, size_t count, bool is_huge)
{
    GENC_ASSERT(heap_pages_are_locked());
    sys_call(SYS_madvise, unit_address(first), count * UNIT_BYTES,
             is_huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    memset(heap.region_is_huge + first / UNITS_PER_HUGE_PAGE, is_huge, count / UNITS_PER_HUGE_PAGE);
}
