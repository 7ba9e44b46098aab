/* Snapshots: periodic, on request, and one that has to wait for another thread. Also the requests
 * that change something. */
#include "format/request.h"
#include "tests/faults/scenes/scene.h"

#include <sched.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

enum { NOBODY = 65534, PERIODS = 4 };

static slot global[FEW];

/* The command also looks before it asks. libc's sigaction refuses this signal. */
static bool genc_listens(void)
{
    uintptr_t action[4];
    return syscall(SYS_rt_sigaction, REQUEST_SIGNAL, NULL, action, sizeof(uint64_t)) == 0 &&
           action[0];
}

static pid_t send_in_child(int listener, const char *setting)
{
    pid_t child = fork();
    if (child == 0) {
        sleep_until(now_ms() + 2); /* so that genc has to wait */
        int connection = accept(listener, NULL, NULL);
        send(connection, setting, strlen(setting) + 1, MSG_NOSIGNAL);
        raise(SIGKILL);
    }
    return child;
}

/* The answer is small enough to wait in the socket. */
static void ask(uid_t user, enum request_kind kind, const char *setting)
{
    static uintptr_t count;
    uintptr_t token = (uintptr_t)getpid() << 32 | ++count;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int length =
        snprintf(address.sun_path + 1, sizeof address.sun_path - 1, REQUEST_SOCKET_FORMAT, token);
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    EXPECT(bind(listener, (struct sockaddr *)&address,
                offsetof(struct sockaddr_un, sun_path) + 1 + length) == 0);
    /* Only root can listen as someone else. */
    uid_t own = geteuid();
    bool is_other = seteuid(user) == 0;
    EXPECT(listen(listener, 2) == 0 && (!is_other || seteuid(own) == 0));
    pid_t sender = setting ? send_in_child(listener, setting) : -1;

    siginfo_t request = {.si_signo = REQUEST_SIGNAL, .si_code = SI_QUEUE};
    request.si_errno = kind;
    request.si_ptr = (void *)token;
    EXPECT(!genc_listens() ||
           syscall(SYS_rt_sigqueueinfo, getpid(), REQUEST_SIGNAL, &request) == 0);
    close(listener);
    if (sender > 0 && kill(sender, SIGKILL) == 0)
        waitpid(sender, NULL, 0);
}

static void change_and_collect(void)
{
    ask(getuid(), REQUEST_SET, "GENC_STACKS=all");
    churn(global, 2 * FEW);
    ask(getuid(), REQUEST_SET, "GENC_STACKS=sampled");
    ask(getuid(), REQUEST_COLLECT, NULL);
    bool was_root = getuid() == 0 && seteuid(NOBODY) == 0;
    ask(geteuid(), REQUEST_SET, "GENC_RECLAIM=cautious");
    EXPECT(!was_root || seteuid(0) == 0);
}

/* It makes genc let go of the folder that it holds for another user, and look before it writes. */
static void confine(void)
{
    unshare(0);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 30, RLIM_INFINITY});
}

/* genc's timer is the process's first, if it could be made. */
static void end_period(void)
{
    syscall(SYS_timer_settime, 0, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL);
    sleep_until(now_ms() + 2);
}

static void let_go(void)
{
    give(&released, 1);
}

static void *hold_collector(void *queue)
{
    cue("event_open", park);
    genc_queue_fd(queue);
    give(&parked, 1);
    return NULL;
}

static void check_while_collector_is_held(void)
{
    genc_queue *queue = genc_queue_new();
    if (!queue)
        return;
    pthread_t thread = start_or_end(hold_collector, queue);
    take(&parked, 1);
    cue("leak_check_run", let_go);
    genc_leaks_check();
    let_go();
    join(thread);
}

int main(void)
{
    churn(global, 2 * FEW);
    for (int i = 0; i < PERIODS; i++)
        end_period();
    ask(getuid(), REQUEST_SNAPSHOT, NULL);
    ask(NOBODY, REQUEST_SNAPSHOT, NULL);
    change_and_collect();
    confine();
    check_while_collector_is_held();
    churn(global, FEW);
    return verdict_within(0);
}
