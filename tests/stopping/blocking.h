/* Calls that block for `wait_ms` and then time out, and calls that block for good. */
#pragma once

#include "tests/stopping/stops.h"

#include <linux/aio_abi.h>
#include <linux/futex.h>
#include <linux/io_uring.h>
#include <netinet/in.h>
#include <poll.h>
#include <pty.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <threads.h>
#include <unistd.h>

static int wait_ms;

#define SPAN (&(struct timespec){wait_ms / 1000, wait_ms % 1000 * 1000000L})
#define MICROSPAN (&(struct timeval){wait_ms / 1000, wait_ms % 1000 * 1000L})
#define EVENT (&(struct epoll_event){0})

/* Everything but SIGUSR1, with the bits that sigfillset would leave out. */
static sigset_t crude_set;

static int semaphores, queue;

static void remove_ipc(void)
{
    semctl(semaphores, 0, IPC_RMID);
    msgctl(queue, IPC_RMID, NULL);
}

static void blocking_set_up(void)
{
    memset(&crude_set, 0xff, sizeof crude_set);
    sigdelset(&crude_set, SIGUSR1);
    semaphores = semget(IPC_PRIVATE, 1, 0600);
    queue = msgget(IPC_PRIVATE, 0600);
}

static struct timespec *deadline(struct timespec *end)
{
    clock_gettime(CLOCK_MONOTONIC, end);
    end->tv_sec += wait_ms / 1000 + (end->tv_nsec + SPAN->tv_nsec) / 1000000000;
    end->tv_nsec = (end->tv_nsec + SPAN->tv_nsec) % 1000000000;
    return end;
}

#define DEADLINE deadline(&(struct timespec){0})

static int timed(int socket)
{
    setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, MICROSPAN, sizeof(struct timeval));
    setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, MICROSPAN, sizeof(struct timeval));
    return socket;
}

static int quiet_socket(void)
{
    int ends[2];
    return socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 ? timed(ends[0]) : -1;
}

static int full_socket(void)
{
    static const char filler[4096];
    int end = quiet_socket();
    while (send(end, filler, sizeof filler, MSG_DONTWAIT) > 0)
        continue;
    return end;
}

static int listener(struct sockaddr_in *address)
{
    int server = timed(socket(AF_INET, SOCK_STREAM, 0));
    *address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    bool ready = bind(server, address, sizeof *address) == 0 && listen(server, 0) == 0 &&
                 getsockname(server, address, &(socklen_t){sizeof *address}) == 0;
    return ready ? server : -1;
}

/* The first connection fills the listener's queue. */
static long connect_to_full_queue(void)
{
    struct sockaddr_in address;
    struct pollfd server = {listener(&address), POLLIN, 0};
    if (connect(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), &address, sizeof address) < 0)
        while (poll(&server, 1, 0) == 0)
            continue;
    return connect(timed(socket(AF_INET, SOCK_STREAM, 0)), &address, sizeof address);
}

static long by_sem_clockwait(void)
{
    sem_t never;
    sem_init(&never, 0, 0);
    return sem_clockwait(&never, CLOCK_MONOTONIC, DEADLINE);
}

static long by_io_getevents(void)
{
    aio_context_t context = 0;
    syscall(SYS_io_setup, 1, &context);
    return syscall(SYS_io_getevents, context, 1, 1, &(struct io_event){0}, SPAN);
}

/* Where io_uring is forbidden, a poll stands in. */
static long by_io_uring(void)
{
    long ring = syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){0});
    if (ring < 0)
        return poll(NULL, 0, wait_ms) ? -1 : -ETIME;
    const struct io_uring_getevents_arg argument = {.ts = (uintptr_t)SPAN};
    return syscall(SYS_io_uring_enter, ring, 0, 1, IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG,
                   &argument, sizeof argument);
}

static long by_select(void)
{
    struct timeval *left = MICROSPAN;
    long result = select(0, NULL, NULL, NULL, left);
    return result == 0 ? left->tv_sec + left->tv_usec : result;
}

static long by_nanosleep_in_place(void)
{
    struct timespec *span = SPAN;
    return nanosleep(span, span);
}

static long by_sigtimedwait(void)
{
    return sigtimedwait(&crude_set, NULL, SPAN);
}

static int timed_terminal(void)
{
    int ends[2];
    struct termios settings = {.c_cflag = CREAD | CS8};
    settings.c_cc[VTIME] = (cc_t)GENC_MIN(wait_ms / 100, 255);
    return openpty(&ends[0], &ends[1], NULL, &settings, NULL) == 0 ? ends[1] : -1;
}

static int quiet_pipe(void)
{
    int ends[2];
    return pipe(ends) == 0 ? ends[0] : -1;
}

/* sigpause, whose usual name is deprecated. */
int __xpg_sigpause(int number);

#define BYTE (&(char){0})
#define VECTOR (&(struct iovec){BYTE, 1})
#define MESSAGE ((struct msghdr){.msg_iov = VECTOR, .msg_iovlen = 1})

/* Name, result on a time-out, and the call. */
#define TIMED_CALLS(X)                                                                             \
    X(usleep, 0, usleep((unsigned)wait_ms * 1000))                                                 \
    X(nanosleep, 0, nanosleep(SPAN, NULL))                                                         \
    X(nanosleep_in_place, 0, by_nanosleep_in_place())                                              \
    X(clock_nanosleep, 0, -clock_nanosleep(CLOCK_BOOTTIME, 0, SPAN, NULL))                         \
    X(sleep_until, 0, -clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, DEADLINE, NULL))            \
    X(thrd_sleep, 0, thrd_sleep(SPAN, NULL) ? -EINTR : 0)                                          \
    X(poll, 0, poll(NULL, 0, wait_ms))                                                             \
    X(ppoll, 0, ppoll(NULL, 0, SPAN, &crude_set))                                                  \
    X(select, 0, by_select())                                                                      \
    X(pselect, 0, pselect(0, NULL, NULL, NULL, SPAN, &crude_set))                                  \
    X(epoll_wait, 0, epoll_wait(epoll_create1(0), EVENT, 1, wait_ms))                              \
    X(epoll_pwait, 0, epoll_pwait(epoll_create1(0), EVENT, 1, wait_ms, &crude_set))                \
    X(epoll_pwait2, 0, epoll_pwait2(epoll_create1(0), EVENT, 1, SPAN, NULL))                       \
    X(sem_clockwait, -ETIMEDOUT, by_sem_clockwait())                                               \
    X(semtimedop, -EAGAIN, semtimedop(semaphores, &(struct sembuf){0, -1, 0}, 1, SPAN))            \
    X(sigtimedwait, -EAGAIN, by_sigtimedwait())                                                    \
    X(futex, -ETIMEDOUT, syscall(SYS_futex, &(int){0}, FUTEX_WAIT_PRIVATE, 0, SPAN))               \
    X(raw_select, 0, syscall(SYS_select, 0, NULL, NULL, NULL, MICROSPAN))                          \
    X(raw_nanosleep, 0, syscall(SYS_nanosleep, SPAN, NULL))                                        \
    X(io_getevents, 0, by_io_getevents())                                                          \
    X(io_uring, -ETIME, by_io_uring())                                                             \
    X(read, -EAGAIN, read(quiet_socket(), BYTE, 1))                                                \
    X(terminal, 0, read(timed_terminal(), BYTE, 1))                                                \
    X(readv, -EAGAIN, readv(quiet_socket(), VECTOR, 1))                                            \
    X(preadv2, -EAGAIN, preadv2(quiet_socket(), VECTOR, 1, -1, 0))                                 \
    X(pwritev2, -EAGAIN, pwritev2(full_socket(), VECTOR, 1, -1, 0))                                \
    X(recv, -EAGAIN, recv(quiet_socket(), BYTE, 1, 0))                                             \
    X(recvmsg, -EAGAIN, recvmsg(quiet_socket(), &MESSAGE, 0))                                      \
    X(recvmmsg, -EAGAIN, recvmmsg(quiet_socket(), &(struct mmsghdr){MESSAGE, 0}, 1, 0, NULL))      \
    X(write, -EAGAIN, write(full_socket(), BYTE, 1))                                               \
    X(sendmsg, -EAGAIN, sendmsg(full_socket(), &MESSAGE, 0))                                       \
    X(accept, -EAGAIN, accept(listener(&(struct sockaddr_in){0}), NULL, NULL))                     \
    X(connect, -EINPROGRESS, connect_to_full_queue())

/* Name, whether SA_RESTART restarts it, and the call. */
#define ENDLESS_CALLS(X)                                                                           \
    X(pause, false, pause())                                                                       \
    X(sigsuspend, false, sigsuspend(&crude_set))                                                   \
    X(sigpause, false, __xpg_sigpause(SIGUSR1))                                                    \
    X(sigwaitinfo, false, sigwaitinfo(&crude_set, NULL))                                           \
    X(endless_poll, false, poll(NULL, 0, -1))                                                      \
    X(msgrcv, false, msgrcv(queue, &(long){0}, 0, 0, 0))                                           \
    X(semop, false, semop(semaphores, &(struct sembuf){0, -1, 0}, 1))                              \
    X(read_pipe, true, read(quiet_pipe(), BYTE, 1))                                                \
    X(getc_pipe, true, getc_unlocked(fdopen(quiet_pipe(), "r")))                                   \
    X(endless_futex, true, syscall(SYS_futex, &(int){0}, FUTEX_WAIT_PRIVATE, 0, NULL))

#define DEFINE_CALL(name, detail, call)                                                            \
    static long call_##name(void)                                                                  \
    {                                                                                              \
        return call;                                                                               \
    }
#define CALLER(label, detail, code) {.name = #label, .call = call_##label, .expected = (detail)},

TIMED_CALLS(DEFINE_CALL)
ENDLESS_CALLS(DEFINE_CALL)
