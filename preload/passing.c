/* A signal that is sent at once is recorded after the call, so that a stop cannot forget its value
 * for want of a pending signal. Until then the wrapper has the value. */
#include "preload/passing.h"

#include "preload/next.h"
#include "scan/roots/passed.h"
#include "scan/stop/world.h"

#include <aio.h>
#include <fcntl.h>
#include <mqueue.h>
#include <netdb.h>
#include <pthread.h>

/* glibc has a header for it only since 2.36. */
int pidfd_send_signal(int process, int number, siginfo_t *info, unsigned flags);

static void note_signal(enum passed_kind kind, int number, union sigval value)
{
    if (number > 0 && number < NSIG)
        passed_note(kind, (uint64_t)number, (uintptr_t)value.sival_ptr);
}

/* For SIGEV_THREAD, glibc keeps the value in memory. */
static void note_event(enum passed_kind kind, const struct sigevent *event)
{
    if (event && (event->sigev_notify == SIGEV_SIGNAL || event->sigev_notify & SIGEV_THREAD_ID))
        note_signal(kind, event->sigev_signo, event->sigev_value);
}

void passing_note_sent(int number, const siginfo_t *info)
{
    if (info)
        note_signal(PASSED_SIGNAL, number, info->si_value);
}

void passing_note_timer(const struct sigevent *event)
{
    note_event(PASSED_TIMER, event);
}

static void do_nothing(void *unused)
{
    (void)unused;
}

/* Nothing shows when the request has been served or cancelled. */
void passing_note_notify(uintptr_t value)
{
    passed_note(PASSED_FOR_GOOD, 0, value);
    /* Waits for a helper thread that may have a copy of the queue, whose closing would cancel the
     * request. Later ones find the queue and take no copy. */
    world_enter(do_nothing, NULL);
}

GENC_EXPORT int sigqueue(pid_t pid, int number, const union sigval value)
{
    int result = NEXT(sigqueue)(pid, number, value);
    note_signal(PASSED_SIGNAL, number, value);
    return result;
}

GENC_EXPORT int pthread_sigqueue(pthread_t thread, int number, const union sigval value)
{
    int result = NEXT(pthread_sigqueue)(thread, number, value);
    note_signal(PASSED_SIGNAL, number, value);
    return result;
}

GENC_EXPORT int pidfd_send_signal(int process, int number, siginfo_t *info, unsigned flags)
{
    int result = NEXT(pidfd_send_signal)(process, number, info, flags);
    if (result == 0)
        passing_note_sent(number, info);
    return result;
}

GENC_EXPORT int timer_create(clockid_t clock, struct sigevent *event, timer_t *timer)
{
    int result = NEXT(timer_create)(clock, event, timer);
    if (result == 0)
        passing_note_timer(event);
    return result;
}

GENC_EXPORT int mq_notify(mqd_t queue, const struct sigevent *event)
{
    if (event)
        passing_note_notify((uintptr_t)event->sigev_value.sival_ptr);
    return NEXT(mq_notify)(queue, event);
}

/* The pipe refers to the pages themselves, and nothing shows when it has been read. */
void passing_note_spliced(const struct iovec *parts, size_t count)
{
    signal_mask mask = 0;
    if (!passed_lock(&mask))
        return;
    passed_add_vector(PASSED_FOR_GOOD, 0, (uintptr_t)parts, count);
    passed_unlock(mask);
}

GENC_EXPORT ssize_t vmsplice(int pipe, const struct iovec *parts, size_t count, unsigned flags)
{
    passing_note_spliced(parts, count);
    return NEXT(vmsplice)(pipe, parts, count, flags);
}

/* A request may have ended, and been freed, before its call returns, so it is recorded first. */
#define DEFINE_REQUEST(name, event, parameters, ...)                                               \
    GENC_EXPORT int name parameters                                                                \
    {                                                                                              \
        note_event(PASSED_EVENT, event);                                                           \
        return NEXT(name)(__VA_ARGS__);                                                            \
    }

#define DEFINE_AIO(suffix)                                                                         \
    DEFINE_REQUEST(aio_read##suffix, &block->aio_sigevent, (struct aiocb##suffix * block), block)  \
    DEFINE_REQUEST(aio_write##suffix, &block->aio_sigevent, (struct aiocb##suffix * block), block) \
    DEFINE_REQUEST(aio_fsync##suffix, &block->aio_sigevent,                                        \
                   (int operation, struct aiocb##suffix *block), operation, block)                 \
    GENC_EXPORT int lio_listio##suffix(int mode, struct aiocb##suffix *const list[], int count,    \
                                       struct sigevent *event)                                     \
    {                                                                                              \
        for (int i = 0; i < count; i++)                                                            \
            if (list[i] && list[i]->aio_lio_opcode != LIO_NOP)                                     \
                note_event(PASSED_EVENT, &list[i]->aio_sigevent);                                  \
        note_event(PASSED_EVENT, mode == LIO_NOWAIT ? event : NULL);                               \
        return NEXT(lio_listio##suffix)(mode, list, count, event);                                 \
    }

DEFINE_AIO()
DEFINE_AIO(64)
DEFINE_REQUEST(getaddrinfo_a, mode == GAI_NOWAIT ? event : NULL,
               (int mode, struct gaicb *list[], int count, struct sigevent *event), mode, list,
               count, event)
