#include "preload/page_calls.h"

#include "base/window.h"
#include "gc/heap/altered.h"
#include "preload/next.h"
#include "scan/copy/copy_obstacle.h"
#include "scan/roots/roots.h"
#include "scan/roots/shared.h"
#include "scan/roots/uring.h"

#include <sys/mman.h>
#include <sys/syscall.h>

/* Older headers lack these. */
enum { ADVICE_DONTNEED_LOCKED = 24, ADVICE_COLLAPSE = 25, ADVICE_GUARD_INSTALL = 102 };

static bool advice_withholds(int advice)
{
    return advice == MADV_DONTFORK || advice == MADV_WIPEONFORK;
}

static bool advice_lasts(int advice)
{
    return advice_withholds(advice) || advice == ADVICE_GUARD_INSTALL;
}

static void note_advice(struct range range, int advice)
{
    if (advice == MADV_DONTNEED || advice == ADVICE_DONTNEED_LOCKED || advice == MADV_PAGEOUT ||
        advice == ADVICE_COLLAPSE)
        shared_note_dropped(range);
    if (advice == MADV_NORMAL || advice == MADV_RANDOM || advice == MADV_SEQUENTIAL)
        shared_note_advice();
}

/* For changes that the list of mappings does not show. */
static void note_unseen(struct range range)
{
    altered_note(range.start);
    roots_note_altered(range);
}

/* Ids that are equal modulo the word's width pass for one. */
static void note_attached(int segment)
{
    static uint64_t attached;
    uint64_t bit = (uint64_t)1 << (unsigned)segment % 64;
    if (__atomic_fetch_or(&attached, bit, __ATOMIC_RELAXED) & bit)
        shared_note_alias();
}

static struct range range_at(long start, long bytes)
{
    return (struct range){(uintptr_t)start, (uintptr_t)start + (size_t)bytes};
}

void page_calls_before(long number, const long arguments[6])
{
    struct range range = range_at(arguments[0], arguments[1]);
    switch (number) {
    case SYS_mmap:
        if (arguments[3] & MAP_FIXED)
            altered_note(range.start);
        break;
    case SYS_mprotect:
        shared_note_protection((int)arguments[2]);
        altered_note(range.start);
        break;
    case SYS_pkey_mprotect:
        shared_note_protection((int)arguments[2]);
        note_unseen(range);
        break;
    case SYS_mlock:
    case SYS_mlock2:
        altered_note(range.start);
        break;
    case SYS_madvise:
        if (advice_withholds((int)arguments[2]))
            copy_obstacle_note_withheld(range);
        if (advice_lasts((int)arguments[2]))
            note_unseen(range);
        note_advice(range, (int)arguments[2]);
        break;
    case SYS_munmap:
        note_unseen(range);
        uring_note_unmap(range);
        break;
    case SYS_mremap:
        altered_unify(range, arguments[3] & (MREMAP_FIXED | MREMAP_DONTUNMAP) ||
                                 (arguments[3] & MREMAP_MAYMOVE &&
                                  (size_t)arguments[2] > range_bytes(range)));
        note_unseen(range);
        uring_note_unmap(range);
        if (!range_bytes(range) || arguments[3] & MREMAP_DONTUNMAP)
            shared_note_alias();
        if (arguments[3] & MREMAP_FIXED)
            note_unseen(range_at(arguments[4], arguments[2]));
        break;
    case SYS_shmat:
        /* Once detached, the segment leaves a hole. */
        note_unseen(range_at(arguments[1], 1));
        note_attached((int)arguments[0]);
        break;
    default:
        break;
    }
}

void page_calls_after(long number, const long arguments[6], long result)
{
    bool maps_shared = number == SYS_mmap && arguments[3] & MAP_SHARED;
    bool maps_file = maps_shared && !(arguments[3] & MAP_ANONYMOUS);
    if (number == SYS_madvise)
        note_advice(range_at(arguments[0], arguments[1]), (int)arguments[2]);
    else if (maps_shared || number == SYS_shmat || number == SYS_mremap)
        shared_note_mapped((uintptr_t)result, maps_file && arguments[2] & PROT_WRITE);
    if (maps_file)
        uring_note_mapped((int)arguments[4], (uint64_t)arguments[5], (const char *)result);
}

/* Every argument and result here travels in an integer register, so one type passes them all on. */
typedef long page_call(long, long, long, long, long, long);

/* `is_wide` tells a result that fills its register from an int. */
static long observe(page_call *next, long number, bool is_wide, const long arguments[6])
{
    page_calls_before(number, arguments);
    long result =
        next(arguments[0], arguments[1], arguments[2], arguments[3], arguments[4], arguments[5]);
    if ((is_wide ? result : (int)result) != -1)
        page_calls_after(number, arguments, result);
    return result;
}

#define DEFINE_PAGE_CALL(name, is_wide)                                                            \
    GENC_EXPORT page_call observe_##name __asm__(#name);                                           \
    long observe_##name(long a, long b, long c, long d, long e, long f)                            \
    {                                                                                              \
        static void *next;                                                                         \
        return observe(next_cached(#name, &next), SYS_##name, is_wide,                             \
                       (const long[6]){a, b, c, d, e, f});                                         \
    }

DEFINE_PAGE_CALL(madvise, false)
DEFINE_PAGE_CALL(mprotect, false)
DEFINE_PAGE_CALL(pkey_mprotect, false)
DEFINE_PAGE_CALL(mlock, false)
DEFINE_PAGE_CALL(mlock2, false)
DEFINE_PAGE_CALL(munmap, false)
DEFINE_PAGE_CALL(mremap, true)
DEFINE_PAGE_CALL(shmat, true)

/* glibc ignores POSIX_MADV_DONTNEED, so only the advice about reading ahead matters. */
GENC_EXPORT int posix_madvise(void *start, size_t bytes, int advice)
{
    int result = NEXT(posix_madvise)(start, bytes, advice);
    shared_note_advice();
    return result;
}

/* Keeps the program's mappings out of genc's windows, where they would block the heap's growth.
 * JavaScript engines and hardened allocators pick their hints at random. */
GENC_EXPORT void *mmap(void *start, size_t bytes, int protection, int flags, int descriptor,
                       off_t offset)
{
    static void *next;
    struct range wanted = range_at((long)start, (long)bytes);
    if (start && !(flags & (MAP_FIXED | MAP_FIXED_NOREPLACE)) && wanted.start < window_own().end &&
        wanted.end > window_heap().start)
        start = NULL;
    return (void *)observe(
        next_cached("mmap", &next), SYS_mmap, true,
        (const long[6]){(long)start, (long)bytes, protection, flags, descriptor, offset});
}

GENC_EXPORT void *mmap64(void *start, size_t bytes, int protection, int flags, int descriptor,
                         off_t offset) __attribute__((alias("mmap")));
