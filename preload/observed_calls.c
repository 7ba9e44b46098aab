#include "preload/observed_calls.h"

#include "base/sys.h"
#include "gc/collect/log/logfile.h"
#include "preload/confinement.h"
#include "preload/descriptors.h"
#include "preload/next.h"
#include "preload/page_calls.h"
#include "preload/passing.h"
#include "scan/copy/process_copy.h"
#include "scan/os/readable.h"
#include "scan/os/seccomp.h"
#include "scan/os/signals.h"
#include "scan/roots/aio.h"
#include "scan/roots/passed.h"
#include "scan/roots/survey.h"
#include "scan/roots/tracker.h"
#include "scan/roots/uring.h"
#include "scan/stop/world.h"

#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/single_threaded.h>
#include <unistd.h>

enum { USERFAULT_REQUESTS = 0xaa };

/* Makes the program's call through the next library. */
typedef long call_maker(long number, const long arguments[6]);

static long make_syscall(long number, const long arguments[6])
{
    return NEXT(syscall)(number, arguments[0], arguments[1], arguments[2], arguments[3],
                         arguments[4], arguments[5]);
}

static long make_prctl(long number, const long arguments[6])
{
    (void)number;
    return NEXT(prctl)((int)arguments[0], arguments[1], arguments[2], arguments[3], arguments[4]);
}

static bool may_be_accepted(const struct sock_fprog *program)
{
    return !readable_faults(program, sizeof *program) && program->len - 1U < BPF_MAXINSNS &&
           !readable_faults(program->filter, program->len * sizeof *program->filter);
}

/* libseccomp probes for features with requests that must fail. */
static long install(call_maker *make, long number, const long arguments[6], bool strict,
                    unsigned flags)
{
    const struct sock_fprog *program = strict ? NULL : (const struct sock_fprog *)arguments[2];
    if (strict ? flags : !may_be_accepted(program))
        return make(number, arguments);
    process_copy_before_confinement();
    logfile_hold(LOGFILE_SAME_USER);
    /* A thread that cannot return from a handler must not take a request or a timer's signal. Nor
     * must one in strict mode, where reading the clock faults. */
    signal_mask request = SIGNALS_ONE(WORLD_SIGNAL);
    signal_mask before = 0;
    bool is_unsafe = strict || !seccomp_program_grants(program, SYS_rt_sigreturn);
    bool binds_all = flags & SECCOMP_FILTER_FLAG_TSYNC || __libc_single_threaded;
    bool starts_ignoring = is_unsafe && binds_all && !world_ignore_signal();
    bool blocks = is_unsafe &&
                  sys_call(SYS_rt_sigprocmask, SIG_BLOCK, &request, &before, sizeof request) == 0;
    struct seccomp_filter *filter = seccomp_installing(program, flags & SECCOMP_FILTER_FLAG_TSYNC);
    long result = make(number, arguments);
    if (result < 0 || (result > 0 && !(flags & SECCOMP_FILTER_FLAG_NEW_LISTENER))) {
        seccomp_refused(filter);
        if (blocks)
            signals_set_mask(before, NULL);
        if (starts_ignoring)
            world_handle_signal();
    }
    return result;
}

/* For seccomp and prctl, which may install a filter. */
static long confine(call_maker *make, long number, const long arguments[6])
{
    int request = (int)arguments[0];
    if (number == SYS_seccomp &&
        (request == SECCOMP_SET_MODE_STRICT || request == SECCOMP_SET_MODE_FILTER))
        return install(make, number, arguments, request == SECCOMP_SET_MODE_STRICT,
                       (unsigned)arguments[1]);
    if (number == SYS_prctl && request == PR_SET_SECCOMP &&
        (arguments[1] == SECCOMP_MODE_STRICT || arguments[1] == SECCOMP_MODE_FILTER))
        return install(make, number, arguments, arguments[1] == SECCOMP_MODE_STRICT, 0);
    return make(number, arguments);
}

static void stop_tracking(void *unused)
{
    (void)unused;
    tracker_stop();
}

/* A page can belong to one userfaultfd only, and the program may want the heap's. */
static void note_userfault(void)
{
    if (survey_userfault_noted())
        return;
    survey_note_userfault();
    world_enter(stop_tracking, NULL);
}

/* The userfaultfd may come from /dev/userfaultfd, or from another process. */
static void note_request(unsigned long request)
{
    if (_IOC_TYPE(request) == USERFAULT_REQUESTS)
        note_userfault();
}

static void before_syscall(long number, const long arguments[6])
{
    switch (number) {
    case SYS_userfaultfd:
        note_userfault();
        break;
    case SYS_ioctl:
        note_request((unsigned long)arguments[1]);
        break;
    case SYS_io_uring_enter:
        /* A kernel thread that polls the ring takes whatever has been published. */
        if ((unsigned)arguments[1] || arguments[3] & IORING_ENTER_SQ_WAKEUP)
            uring_note_enter((int)arguments[0]);
        break;
    case SYS_io_submit:
        aio_note_submit((uintptr_t)arguments[0], (uintptr_t)arguments[2], arguments[1]);
        break;
    case SYS_io_destroy:
        aio_note_destroy((uintptr_t)arguments[0]);
        break;
    case SYS_mq_notify:
        passing_note_notify(0);
        break;
    case SYS_vmsplice:
        passing_note_spliced((const void *)arguments[1], (size_t)arguments[2]);
        break;
    case SYS_set_tid_address:
    case SYS_set_robust_list:
    case SYS_rseq:
        passed_note(PASSED_FOR_GOOD, 0, (uint64_t)arguments[0]);
        break;
    default:
        confinement_note(number, arguments);
        page_calls_before(number, arguments);
    }
}

void observed_syscall_returned(long number, const long arguments[6], long result)
{
    long taken = GENC_MAX(result, 0L);
    if (number == SYS_io_submit)
        aio_note_refused((uintptr_t)arguments[0], (uintptr_t)((void **)arguments[2] + taken),
                         arguments[1] - taken);
    if (result == -1)
        return;
    switch (number) {
    case SYS_io_setup:
        aio_note_setup(*(const uintptr_t *)arguments[1]);
        break;
    case SYS_io_uring_setup:
        uring_note_setup((int)result, (const void *)arguments[1]);
        break;
    case SYS_rt_sigqueueinfo:
    case SYS_pidfd_send_signal:
        passing_note_sent((int)arguments[1], (const void *)arguments[2]);
        break;
    case SYS_rt_tgsigqueueinfo:
        passing_note_sent((int)arguments[2], (const void *)arguments[3]);
        break;
    case SYS_timer_create:
        passing_note_timer((const void *)arguments[1]);
        break;
    case SYS_mq_notify:
        if (arguments[1])
            passed_note(PASSED_FOR_GOOD, 0, *(const uint64_t *)arguments[1]); /* its value */
        break;
    default:
        page_calls_after(number, arguments, result);
    }
}

bool observed_syscall(long number, const long arguments[6], long *result)
{
    before_syscall(number, arguments);
    if (number == SYS_close_range)
        return descriptors_close_range(arguments, result);
    if (number != SYS_seccomp && number != SYS_prctl)
        return false;
    *result = confine(make_syscall, number, arguments);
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
    return (int)confine(make_prctl, SYS_prctl, arguments);
}

GENC_EXPORT int ioctl(int descriptor, unsigned long request, ...)
{
    va_list rest;
    va_start(rest, request);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    note_request(request);
    return NEXT(ioctl)(descriptor, request, argument);
}
