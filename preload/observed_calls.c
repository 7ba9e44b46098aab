#include "preload/observed_calls.h"

#include "base/sys.h"
#include "gc/collect/log/logfile.h"
#include "gc/heap/altered.h"
#include "preload/confinement.h"
#include "preload/descriptors.h"
#include "preload/next.h"
#include "scan/os/seccomp.h"
#include "scan/os/signals.h"
#include "scan/roots/kernel.h"
#include "scan/roots/roots.h"
#include "scan/roots/touched.h"
#include "scan/roots/tracker.h"
#include "scan/stop/world.h"

#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/single_threaded.h>
#include <unistd.h>

enum { ADVICE_GUARD_INSTALL = 102 };

/* Not sys_call: the program's own calls meet its filter as they would under glibc. */
static long make(long number, const long arguments[6])
{
    long result = cpu_syscall(number, arguments[0], arguments[1], arguments[2], arguments[3],
                              arguments[4], arguments[5]);
    if (!sys_failed(result))
        return result;
    errno = (int)-result;
    return -1;
}

/* libseccomp probes for features with requests that must fail. */
static long install(long number, const long arguments[6], bool strict, unsigned flags)
{
    const struct sock_fprog *program = strict ? NULL : (const struct sock_fprog *)arguments[2];
    if (strict ? flags : !program || !program->filter || program->len - 1U >= BPF_MAXINSNS)
        return make(number, arguments);
    logfile_hold(LOGFILE_SAME_USER);
    /* A thread that cannot return from a handler must not take a request or a timer's signal. Nor
     * must one in strict mode, where reading the clock faults. */
    signal_mask request = SIGNALS_ONE(WORLD_SIGNAL);
    signal_mask before = 0;
    bool is_unsafe = strict || !seccomp_program_grants(program, SYS_rt_sigreturn);
    bool binds_all = flags & SECCOMP_FILTER_FLAG_TSYNC || __libc_single_threaded;
    bool goes_deaf = is_unsafe && binds_all && !world_go_deaf();
    bool blocks = is_unsafe &&
                  sys_call(SYS_rt_sigprocmask, SIG_BLOCK, &request, &before, sizeof request) == 0;
    struct seccomp_filter *filter = seccomp_installing(program, flags & SECCOMP_FILTER_FLAG_TSYNC);
    long result = make(number, arguments);
    if (result < 0 || (result > 0 && !(flags & SECCOMP_FILTER_FLAG_NEW_LISTENER))) {
        seccomp_refused(filter);
        if (blocks)
            signals_set_mask(before, NULL);
        if (goes_deaf)
            world_hear_again();
    }
    return result;
}

static void stop_tracking(void *unused)
{
    (void)unused;
    tracker_stop();
}

static bool advice_lasts(int advice)
{
    return advice == MADV_DONTFORK || advice == MADV_WIPEONFORK || advice == ADVICE_GUARD_INSTALL;
}

/* For changes that the list of mappings does not show. */
static void note_unseen(uintptr_t start, size_t bytes)
{
    altered_note(start);
    roots_note_altered((struct range){start, start + bytes});
}

/* Before a call that may change pages of the heap. Returns whether it is of that kind. */
static bool note_pages(long number, const long arguments[6])
{
    uintptr_t start = (uintptr_t)arguments[0];
    size_t bytes = (size_t)arguments[1];
    switch (number) {
    case SYS_mmap:
        if (arguments[3] & MAP_FIXED)
            altered_note(start);
        return true;
    case SYS_mprotect:
        touched_note_protection((int)arguments[2]);
        altered_note(start);
        return true;
    case SYS_pkey_mprotect:
        touched_note_protection((int)arguments[2]);
        note_unseen(start, bytes);
        return true;
    case SYS_mlock:
    case SYS_mlock2:
        altered_note(start);
        return true;
    case SYS_madvise:
        if (advice_lasts((int)arguments[2]))
            note_unseen(start, bytes);
        return true;
    case SYS_munmap:
        note_unseen(start, bytes);
        return true;
    case SYS_mremap:
        altered_unify((struct range){start, start + bytes},
                      arguments[3] & (MREMAP_FIXED | MREMAP_DONTUNMAP) ||
                          (arguments[3] & MREMAP_MAYMOVE && (size_t)arguments[2] > bytes));
        note_unseen(start, bytes);
        if (arguments[3] & MREMAP_FIXED)
            note_unseen((uintptr_t)arguments[4], (size_t)arguments[2]);
        return true;
    case SYS_shmat:
        /* Once detached, the segment leaves a hole. */
        note_unseen((uintptr_t)arguments[1], 1);
        return true;
    default:
        return false;
    }
}

/* For the calls that confine the process, or claim its pages. */
static long watch(long number, const long arguments[6])
{
    int request = (int)arguments[0];
    if (number == SYS_seccomp &&
        (request == SECCOMP_SET_MODE_STRICT || request == SECCOMP_SET_MODE_FILTER))
        return install(number, arguments, request == SECCOMP_SET_MODE_STRICT,
                       (unsigned)arguments[1]);
    if (number == SYS_prctl && request == PR_SET_SECCOMP &&
        (arguments[1] == SECCOMP_MODE_STRICT || arguments[1] == SECCOMP_MODE_FILTER))
        return install(number, arguments, arguments[1] == SECCOMP_MODE_STRICT, 0);
    if (number == SYS_userfaultfd && !kernel_userfault_noted()) {
        /* A page can belong to one userfaultfd only, and the program may want the heap's. */
        kernel_note_userfault();
        world_enter(stop_tracking, NULL);
    }
    return make(number, arguments);
}

bool observed_syscall(long number, const long arguments[6], long *result)
{
    confinement_note(number, arguments);
    if (note_pages(number, arguments))
        *result = make(number, arguments);
    else if (number == SYS_seccomp || number == SYS_prctl || number == SYS_userfaultfd)
        *result = watch(number, arguments);
    else
        return number == SYS_close_range && descriptors_close_range(arguments, result);
    return true;
}

GENC_EXPORT int prctl(int option, ...)
{
    long arguments[6] = {option};
    va_list rest;
    va_start(rest, option);
    for (size_t i = 1; i < 5; i++)
        arguments[i] = va_arg(rest, long);
    va_end(rest);
    return (int)watch(SYS_prctl, arguments);
}

static int note_and_make(long number, const long arguments[6])
{
    note_pages(number, arguments);
    return (int)make(number, arguments);
}

GENC_EXPORT int madvise(void *start, size_t bytes, int advice)
{
    return note_and_make(SYS_madvise, (const long[6]){(long)start, (long)bytes, advice});
}

GENC_EXPORT int mprotect(void *start, size_t bytes, int protection)
{
    return note_and_make(SYS_mprotect, (const long[6]){(long)start, (long)bytes, protection});
}

GENC_EXPORT int pkey_mprotect(void *start, size_t bytes, int protection, int key)
{
    return note_and_make(key == -1 ? SYS_mprotect : SYS_pkey_mprotect,
                         (const long[6]){(long)start, (long)bytes, protection, key});
}

GENC_EXPORT int munmap(void *start, size_t bytes)
{
    note_pages(SYS_munmap, (const long[6]){(long)start, (long)bytes});
    return NEXT(munmap)(start, bytes);
}

GENC_EXPORT void *mremap(void *start, size_t bytes, size_t new_bytes, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    void *target = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? va_arg(rest, void *) : NULL;
    va_end(rest);
    note_pages(SYS_mremap,
               (const long[6]){(long)start, (long)bytes, (long)new_bytes, flags, (long)target});
    return NEXT(mremap)(start, bytes, new_bytes, flags, target);
}

GENC_EXPORT void *shmat(int segment, const void *start, int flags)
{
    note_pages(SYS_shmat, (const long[6]){segment, (long)start, flags});
    return NEXT(shmat)(segment, start, flags);
}

GENC_EXPORT int mlock(const void *start, size_t bytes)
{
    note_pages(SYS_mlock, (const long[6]){(long)start, (long)bytes});
    return NEXT(mlock)(start, bytes);
}

GENC_EXPORT int mlock2(const void *start, size_t bytes, unsigned flags)
{
    note_pages(SYS_mlock2, (const long[6]){(long)start, (long)bytes, flags});
    return NEXT(mlock2)(start, bytes, flags);
}
