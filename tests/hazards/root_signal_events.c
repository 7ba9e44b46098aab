/* The only pointers are the values of signals that each kind of sender has left in the kernel's
 * queue, and of notifications that a message queue has yet to give. */
#include "hazard.h"

#include <aio.h>
#include <mqueue.h>
#include <netdb.h>
#include <sys/syscall.h>

static sigset_t set;
static slot from_thread;

static struct sigevent event_with_victim(void)
{
    return (struct sigevent){.sigev_notify = SIGEV_SIGNAL,
                             .sigev_signo = SIGRTMIN,
                             .sigev_value.sival_ptr = victim_new(BLOCK, 1)};
}

static void await_request(struct aiocb *request)
{
    while (aio_error(request) == EINPROGRESS)
        usleep(1000);
    explicit_bzero(request, sizeof *request);
}

/* Returns how many signals it has sent. */
static OPAQUE int send_by_each_way(void)
{
    static char byte;
    struct aiocb request = {.aio_fildes = scratch_file(1), .aio_buf = &byte, .aio_nbytes = 1};
    struct aiocb each = request;
    each.aio_sigevent = event_with_victim();
    EXPECT(aio_read(&each) == 0);
    await_request(&each);

    each = request;
    each.aio_sigevent = event_with_victim();
    struct sigevent event = event_with_victim();
    EXPECT(lio_listio(LIO_NOWAIT, &(struct aiocb *){&each}, 1, &event) == 0);
    await_request(&each);

    static const struct addrinfo numeric = {.ai_flags = AI_NUMERICHOST};
    static struct gaicb lookup = {.ar_name = "127.0.0.1", .ar_request = &numeric};
    event = event_with_victim();
    EXPECT(getaddrinfo_a(GAI_NOWAIT, &(struct gaicb *){&lookup}, 1, &event) == 0);

    siginfo_t info = {.si_code = SI_QUEUE};
    info.si_value = event_with_victim().sigev_value;
    EXPECT(syscall(SYS_rt_sigqueueinfo, getpid(), SIGRTMIN, &info) == 0);
    EXPECT(pthread_sigqueue(pthread_self(), SIGRTMIN, event_with_victim().sigev_value) == 0);
    return 6;
}

static void on_message(union sigval value)
{
    from_thread = value.sival_ptr;
    give(&released, 1);
}

static OPAQUE mqd_t await_message(int how)
{
    char name[32];
    snprintf(name, sizeof name, "/hazard-%d", getpid());
    mqd_t queue =
        mq_open(name, O_RDWR | O_CREAT, 0600, &(struct mq_attr){.mq_maxmsg = 1, .mq_msgsize = 8});
    if (queue < 0)
        fail(SKIPPED, "message queues are not available");
    struct sigevent event = event_with_victim();
    event.sigev_notify = how;
    event.sigev_notify_function = on_message;
    EXPECT(mq_unlink(name) == 0 && mq_notify(queue, &event) == 0);
    return queue;
}

/* Only this thread's own queue has the signal. */
static void *receive_later(void *unused)
{
    park();
    siginfo_t info;
    sigset_t own;
    EXPECT(sigemptyset(&own) == 0 && sigaddset(&own, SIGRTMIN + 1) == 0);
    EXPECT(sigwaitinfo(&own, &info) == SIGRTMIN + 1);
    victim_check(info.si_value.sival_ptr, BLOCK, 1);
    return unused;
}

static OPAQUE void send_to(pthread_t thread)
{
    EXPECT(pthread_sigqueue(thread, SIGRTMIN + 1, event_with_victim().sigev_value) == 0);
}

int main(void)
{
    EXPECT(sigaddset(&set, SIGRTMIN) == 0 && sigaddset(&set, SIGRTMIN + 1) == 0);
    EXPECT(sigprocmask(SIG_BLOCK, &set, NULL) == 0 && sigdelset(&set, SIGRTMIN + 1) == 0);
    warm_up(BLOCK);
    pthread_t thread = start(receive_later, NULL);
    take(&parked, 1);
    send_to(thread);
    mqd_t by_signal = await_message(SIGEV_SIGNAL);
    mqd_t by_thread = await_message(SIGEV_THREAD);
    int count = send_by_each_way();
    leak_hard(BLOCK);
    give(&released, 1);
    join(thread);
    EXPECT(mq_send(by_signal, "", 1, 0) == 0);
    for (int i = 0; i <= count; i++) {
        siginfo_t info;
        EXPECT(sigwaitinfo(&set, &info) == SIGRTMIN);
        victim_check(info.si_value.sival_ptr, BLOCK, 1);
    }
    /* Last, because glibc's thread unblocks every signal. */
    EXPECT(mq_send(by_thread, "", 1, 0) == 0);
    take(&released, 1);
    victim_check(from_thread, BLOCK, 1);
    return verdict();
}
