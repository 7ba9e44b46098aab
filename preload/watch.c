#include "preload/watch.h"

#include "base/sys.h"
#include "gc/heap/altered.h"
#include "preload/next.h"
#include "scan/kernel.h"
#include "scan/pages.h"
#include "scan/roots.h"
#include "scan/sandbox.h"
#include "scan/signals.h"
#include "scan/tracker.h"
#include "scan/world.h"

#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/prctl.h>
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
    /* A thread that cannot return from a handler must not take a request or a timer's signal. Nor
     * must one in strict mode, where reading the clock faults. */
    signal_mask request = SIGNALS_ONE(WORLD_SIGNAL);
    signal_mask before = 0;
    bool blocks = (strict || !sandbox_program_grants(program, SYS_rt_sigreturn)) &&
                  sys_call(SYS_rt_sigprocmask, SIG_BLOCK, &request, &before, sizeof request) == 0;
    struct sandbox_filter *filter = sandbox_installing(program, flags & SECCOMP_FILTER_FLAG_TSYNC);
    long result = make(number, arguments);
    if (result < 0 || (result > 0 && !(flags & SECCOMP_FILTER_FLAG_NEW_LISTENER))) {
        sandbox_refused(filter);
        if (blocks)
            signals_set_mask(before, NULL);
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

static long watch(long number, const long arguments[6])
{
    int request = (int)arguments[0];
    bool is_unseen = /* in the list of mappings */
        number == SYS_pkey_mprotect || number == SYS_munmap ||
        (number == SYS_madvise && advice_lasts((int)arguments[2]));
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
    if (number == SYS_mprotect || number == SYS_pkey_mprotect)
        pages_note_protection((int)arguments[2]);
    if (number == SYS_mprotect || (number == SYS_mmap && arguments[3] & MAP_FIXED))
        altered_note((uintptr_t)arguments[0]);
    if (is_unseen)
        note_unseen((uintptr_t)arguments[0], (size_t)arguments[1]);
    return make(number, arguments);
}

bool watch_syscall(long number, const long arguments[6], long *result)
{
    bool watched = number == SYS_seccomp || number == SYS_prctl || number == SYS_userfaultfd ||
                   number == SYS_pkey_mprotect || number == SYS_mprotect || number == SYS_madvise ||
                   number == SYS_mmap || number == SYS_munmap;
    if (watched)
        *result = watch(number, arguments);
    return watched;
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

GENC_EXPORT int madvise(void *start, size_t bytes, int advice)
{
    return (int)watch(SYS_madvise, (const long[6]){(long)start, (long)bytes, advice});
}

GENC_EXPORT int munmap(void *start, size_t bytes)
{
    note_unseen((uintptr_t)start, bytes);
    return NEXT(munmap)(start, bytes);
}

GENC_EXPORT int mprotect(void *start, size_t bytes, int protection)
{
    return (int)watch(SYS_mprotect, (const long[6]){(long)start, (long)bytes, protection});
}

GENC_EXPORT int pkey_mprotect(void *start, size_t bytes, int protection, int key)
{
    return (int)watch(key == -1 ? SYS_mprotect : SYS_pkey_mprotect,
                      (const long[6]){(long)start, (long)bytes, protection, key});
}
