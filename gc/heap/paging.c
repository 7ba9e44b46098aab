#include "gc/heap/paging.h"

#include "base/options.h"
#include "base/sys.h"
#include "gc/heap/heap.h"

#include <sys/mman.h>
#include <sys/resource.h>

/* A small heap stays on small pages, because most of its spans are barely touched. */
#define SMALL_HEAP_BYTES (3 * MIB)
/* Slots this large may be used sparsely, as stacks and worst-case buffers are. */
#define SPARSE_SLOT_BYTES (32 * KIB)
#define SAMPLE_BYTES (4 * MIB)
/* A block in this range loses little to a partly used huge page. */
#define GIANT_MIN_BYTES (16 * MIB)
#define GIANT_MAX_BYTES GIB

/* A huge page normally comes in a tenth of the time that its small pages would. It takes many times
 * longer than they do when the kernel must compact memory, or a hypervisor has taken free blocks
 * back. So its first touch is timed, and after a slow one the heap grows by small pages for a
 * while, unless those are slow too. A large heap needs the reach of huge pages regardless. */
#define SLOW_FAULT_NS (3 * NS_PER_MS / 2)
#define HUGE_HEAP_BYTES (512 * MIB)
#define FIRST_DETOUR_BYTES (32 * MIB)

static struct {
    size_t left_bytes, length_bytes;
    uint64_t huge_fault_ns;
} detour;

enum { FEW_GIANTS = 4 };

static size_t giant_count;
static struct {
    bool is_open, is_spoilt;
    size_t bytes;
    long faults_before;
    size_t credit_bytes;      /* what may still go on huge pages */
    size_t next_credit_bytes; /* grows with each dense sample in a row */
} sample;

static long fault_count(void)
{
    struct rusage usage = {0};
    sys_call(SYS_getrusage, RUSAGE_SELF, &usage);
    return usage.ru_minflt;
}

/* Whether the program fills its large blocks. A sample of them goes on small pages, where the
 * count of page faults tells. Other faults can mislead, so trust grows a step at a time. */
static bool large_blocks_are_dense(size_t bytes)
{
    if (sample.credit_bytes < bytes && (!sample.is_open || sample.bytes >= SAMPLE_BYTES)) {
        long faults = fault_count();
        size_t touched_bytes = (size_t)(faults - sample.faults_before) * PAGE_BYTES;
        if (sample.is_open && !GENC_LOAD(sample.is_spoilt)) {
            bool dense = touched_bytes >= sample.bytes / 4;
            sample.next_credit_bytes =
                dense ? 4 * GENC_MAX(sample.next_credit_bytes, sample.bytes) : 0;
            sample.credit_bytes = sample.next_credit_bytes;
        }
        sample.is_open = sample.credit_bytes < bytes;
        sample.bytes = 0;
        sample.faults_before = faults;
        GENC_STORE(sample.is_spoilt, false);
    }
    if (sample.credit_bytes < bytes)
        return false;
    sample.credit_bytes -= bytes;
    return true;
}

void paging_note_fresh(size_t bytes, size_t slot_bytes)
{
    if (sample.is_open && slot_bytes >= SPARSE_SLOT_BYTES && slot_bytes < GIANT_MIN_BYTES)
        sample.bytes += bytes;
}

void paging_note_own_faults(void)
{
    GENC_STORE(sample.is_spoilt, true);
}

static bool wants_huge_pages(struct range range, size_t slot_bytes)
{
    if (!options.huge_pages)
        return false;
    if (slot_bytes >= GIANT_MIN_BYTES)
        return slot_bytes <= GIANT_MAX_BYTES;
    if (slot_bytes >= SPARSE_SLOT_BYTES)
        return large_blocks_are_dense(range_bytes(range));
    return heap_used_bytes() >= SMALL_HEAP_BYTES;
}

static void advise(struct range range, int advice)
{
    sys_call(SYS_madvise, range.start, range_bytes(range), advice);
}

bool paging_prefers_huge(void)
{
    return options.huge_pages && !detour.left_bytes;
}

static void probe_huge(struct range range)
{
    uint64_t began_ns = sys_now_ns();
    *(volatile char *)range.start = 0;
    detour.huge_fault_ns = sys_now_ns() - began_ns;
    bool slow = detour.huge_fault_ns > SLOW_FAULT_NS;
    detour.length_bytes = slow ? GENC_MAX(2 * detour.length_bytes, FIRST_DETOUR_BYTES) : 0;
    detour.left_bytes = detour.length_bytes;
}

/* Small blocks will fill these pages. The kernel may still join them into a huge one later. */
static void fill_with_small_pages(struct range range)
{
    uint64_t began_ns = sys_now_ns();
    advise(range, MADV_POPULATE_WRITE);
    if (sys_now_ns() - began_ns > detour.huge_fault_ns * 3 / 4)
        detour.left_bytes /= 2;
    advise(range, MADV_HUGEPAGE);
}

void paging_prepare(struct range range, size_t slot_bytes)
{
    if (!wants_huge_pages(range, slot_bytes)) {
        advise(range, MADV_NOHUGEPAGE);
        return;
    }
    /* Even a block that is hardly used has its ends touched. */
    if (slot_bytes >= GIANT_MIN_BYTES && range_bytes(range) >= GIANT_MIN_BYTES &&
        giant_count++ >= FEW_GIANTS) {
        advise(range, MADV_NOHUGEPAGE);
        range = (struct range){range.start + HUGE_PAGE_BYTES, range.end - 2 * HUGE_PAGE_BYTES};
        advise(range, detour.left_bytes ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
        detour.left_bytes -= GENC_MIN(range_bytes(range), detour.left_bytes);
        return;
    }
    if (heap.span_bytes + range_bytes(range) > HUGE_HEAP_BYTES) {
        detour.left_bytes = 0;
        advise(range, MADV_HUGEPAGE);
        return;
    }
    if (!detour.left_bytes) {
        advise(range, MADV_HUGEPAGE);
        probe_huge(range);
        range.start += HUGE_PAGE_BYTES;
        if (!detour.left_bytes || !range_bytes(range))
            return;
    }
    advise(range, MADV_NOHUGEPAGE);
    if (slot_bytes < SPARSE_SLOT_BYTES)
        fill_with_small_pages(range);
    detour.left_bytes -= GENC_MIN(range_bytes(range), detour.left_bytes);
}
