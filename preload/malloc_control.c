/* glibc's calls that describe, tune or lock its heap, applied to genc's. */
#include "base/sys.h"
#include "gc/alloc.h"
#include "gc/heap/pages.h"
#include "gc/heap/usage.h"
#include "gc/trim.h"
#include "preload/next.h"
#include "scan/stop/world.h"

#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>

#define SMALL_LOCK_LIMIT_BYTES (64 * MIB)

GENC_EXPORT int malloc_trim(size_t pad)
{
    (void)pad;
    alloc_init();
    return !heap_lock_depth && trim_all();
}

/* Like glibc's, it accepts a parameter that means nothing to it. */
GENC_EXPORT int mallopt(int param, int val)
{
    if (param == M_TRIM_THRESHOLD)
        pages_set_floor(val < 0 ? SIZE_MAX : (size_t)val);
    else if (param == M_ARENA_MAX && val > 0)
        arena_set_limit((unsigned)val);
    return 1;
}

/* From here on all that is mapped is resident, and counts against a limit that is 8 MiB by default.
 * So under a small one, threads share their spans, and the collector's stack is let off. */
GENC_EXPORT int mlockall(int flags)
{
    int result = NEXT(mlockall)(flags);
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    sys_call(SYS_prlimit64, 0, RLIMIT_MEMLOCK, NULL, &limit);
    if (result == 0 && limit.rlim_cur <= SMALL_LOCK_LIMIT_BYTES) {
        arena_set_limit(1);
        sys_call(SYS_munlock, world_stack().start, range_bytes(world_stack()));
    }
    return result;
}

/* Programs call this often, so it gives running totals rather than what is resident. */
static struct mallinfo2 totals(void)
{
    alloc_init();
    arena_report_all();
    struct heap_totals now = heap_totals();
    size_t used_bytes = size_minus(now.used_bytes, tlab_cached_bytes());
    return (struct mallinfo2){.arena = now.held_bytes,
                              .uordblks = used_bytes,
                              .fordblks = now.held_bytes - used_bytes,
                              .keepcost = pages_idle_bytes()};
}

GENC_EXPORT struct mallinfo2 mallinfo2(void)
{
    return totals();
}

GENC_EXPORT struct mallinfo mallinfo(void)
{
    struct mallinfo2 wide = totals();
    return (struct mallinfo){.arena = (int)wide.arena,
                             .uordblks = (int)wide.uordblks,
                             .fordblks = (int)wide.fordblks,
                             .keepcost = (int)wide.keepcost};
}

/* These two keep glibc's layout, which scripts read, with the heap as its only arena. */
GENC_EXPORT void malloc_stats(void)
{
    struct mallinfo2 info = totals();
    for (int part = 0; part < 2; part++)
        fprintf(stderr, "%s:\nsystem bytes     = %10zu\nin use bytes     = %10zu\n",
                part ? "Total (incl. mmap)" : "Arena 0", info.arena, info.uordblks);
    struct heap_usage usage = heap_usage();
    fprintf(stderr, "resident bytes   = %10zu\ntable bytes      = %10zu\n", usage.resident_bytes,
            usage.table_bytes);
}

GENC_EXPORT int malloc_info(int options, FILE *fp)
{
    if (options)
        return EINVAL;
    struct mallinfo2 info = totals();
    size_t cached_bytes = GENC_MIN(tlab_cached_bytes(), info.fordblks);
    fputs("<malloc version=\"1\">\n<heap nr=\"0\">\n<sizes>\n</sizes>\n", fp);
    for (int part = 0; part < 2; part++)
        fprintf(fp,
                "<total type=\"fast\" count=\"0\" size=\"%zu\"/>\n"
                "<total type=\"rest\" count=\"0\" size=\"%zu\"/>\n%s"
                "<system type=\"current\" size=\"%zu\"/>\n"
                "<system type=\"max\" size=\"%zu\"/>\n"
                "<aspace type=\"total\" size=\"%zu\"/>\n"
                "<aspace type=\"mprotect\" size=\"%zu\"/>\n%s",
                cached_bytes, info.fordblks - cached_bytes,
                part ? "<total type=\"mmap\" count=\"0\" size=\"0\"/>\n" : "", info.arena,
                range_bytes(heap_range()), info.arena, info.arena,
                part ? "</malloc>\n" : "</heap>\n");
    return 0;
}
