/* Calls that change how a thread can be stopped. Threads themselves need no registering. */
#include "preload/threads.h"

#include "gc/trim.h"
#include "preload/next.h"
#include "scan/modules/symbol.h"
#include "scan/os/held_fd.h"
#include "scan/os/readable.h"
#include "scan/stop/resume/resume.h"
#include "scan/stop/stop_handler.h"
#include "scan/stop/stop_signal.h"
#include "scan/stop/world.h"

#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <string.h>
#include <sys/single_threaded.h>
#include <threads.h>

/* Returns whether this is the first thread, for which glibc replaces genc's signal handler. */
static bool before_thread(void)
{
    if (!__libc_single_threaded)
        return false;
    stop_handler_init(); /* Another library's constructor may run before genc's. */
    held_fd_prepare();
    resume_prepare();
    trim_expect_threads();
    return true;
}

static int after_thread(bool was_first, int result)
{
    if (was_first)
        stop_signal_install();
    return result;
}

GENC_EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                               void *(*body)(void *), void *argument)
{
    bool first = before_thread();
    return after_thread(first, NEXT(pthread_create)(thread, attributes, body, argument));
}

GENC_EXPORT int thrd_create(thrd_t *thread, thrd_start_t body, void *argument)
{
    bool first = before_thread();
    return after_thread(first, NEXT(thrd_create)(thread, body, argument));
}

/* glibc installs its handler in the first pthread_cancel, just before it sends the signal. From
 * 2.41, a call that genc is finishing ends only if that handler is watched by then. So a made-up
 * thread is cancelled first: with every bit set, it has been cancelled before and gets no signal.
 * That loads the unwinder, so no lock may be held, and glibc skips it for a thread that has ended.
 */
GENC_EXPORT int pthread_cancel(pthread_t thread)
{
    static bool is_watched;
    static _Alignas(64) char descriptor[PAGE_BYTES];
    if (!__atomic_load_n(&is_watched, __ATOMIC_ACQUIRE) &&
        pthread_getcpuclockid(thread, &(clockid_t){0}) == 0) {
        __typeof__(pthread_cancel) *cancel = symbol_in_libc("pthread_cancel");
        memset(descriptor, 0xff, sizeof descriptor);
        cancel((pthread_t)descriptor);
        resume_watch(SIGNALS_CANCEL);
        __atomic_store_n(&is_watched, true, __ATOMIC_RELEASE);
    }
    return NEXT(pthread_cancel)(thread);
}

GENC_EXPORT int clone(int (*body)(void *), void *stack, int flags, void *argument, ...)
{
    va_list rest;
    va_start(rest, argument);
    pid_t *parent_word = va_arg(rest, pid_t *);
    void *tls = va_arg(rest, void *);
    pid_t *child_word = va_arg(rest, pid_t *);
    va_end(rest);
    bool shares = (flags & (CLONE_VM | CLONE_THREAD | CLONE_VFORK)) == CLONE_VM;
    pid_t *sharing = shares ? world_expect_sharer() : NULL;
    /* The kernel then zeroes the word when the child exits or execs. */
    if (sharing && !(flags & (CLONE_CHILD_CLEARTID | CLONE_CHILD_SETTID))) {
        flags |= CLONE_CHILD_CLEARTID;
        child_word = sharing;
    }
    int child = NEXT(clone)(body, stack, flags, argument, parent_word, tls, child_word);
    if (child < 0 && sharing)
        GENC_STORE(*sharing, 0);
    return child;
}

const struct sigaction *threads_before_action(const struct sigaction *action,
                                              struct sigaction *copy)
{
    if (!action || !(action->sa_mask.__val[0] & SIGNALS_ONE(WORLD_SIGNAL)))
        return action;
    *copy = *action;
    copy->sa_mask.__val[0] &= ~SIGNALS_ONE(WORLD_SIGNAL);
    return copy;
}

void threads_after_action(int number)
{
    if (!__libc_single_threaded)
        resume_watch(number);
}

GENC_EXPORT int sigaltstack(const stack_t *wanted, stack_t *old)
{
    if (wanted && !readable_faults(wanted, sizeof *wanted) && !(wanted->ss_flags & SS_DISABLE))
        stop_signal_note_alternate_stack(wanted->ss_size);
    return NEXT(sigaltstack)(wanted, old);
}
