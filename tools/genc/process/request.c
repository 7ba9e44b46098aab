#include "tools/genc/process/request.h"

#include "tools/genc/process/procfs.h"
#include "tools/genc/support/clock.h"
#include "tools/genc/support/fail.h"
#include "tools/genc/support/progress.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

enum { FIRST_WAIT_MS = 5, LONGEST_WAIT_MS = 640, STARTING_MS = 500, OBSTACLE_MS = 3000 };

enum condition {
    CONDITION_ENDED,
    CONDITION_PRIVATE,
    CONDITION_FOREIGN,
    CONDITION_DEAF,
    CONDITION_STOPPED,
    CONDITION_READY
};

const char request_ended[] = "it has ended";
static const char not_permitted[] = "only its own user or root may ask it";

static enum condition thread_condition(struct target target, const char *thread)
{
    char *maps = procfs_read(target.folder, "task/%s/maps", thread);
    if (!maps && (errno == EACCES || errno == EPERM))
        return CONDITION_PRIVATE;
    char *status = procfs_read(target.folder, "task/%s/status", thread);
    const char *caught = status ? strstr(status, "\nSigCgt:") : NULL;

    enum condition condition = CONDITION_READY;
    if (!maps || !*maps || !caught)
        condition = CONDITION_ENDED;
    else if (!strstr(maps, "/libgenc"))
        condition = CONDITION_FOREIGN;
    else if (!(strtoull(caught + strlen("\nSigCgt:"), NULL, 16) >> (REQUEST_SIGNAL - 1) & 1))
        condition = CONDITION_DEAF;
    else if (strcasestr(status, "\nState:\tT"))
        condition = CONDITION_STOPPED;
    free(maps);
    free(status);
    return condition;
}

/* Any living thread speaks for the process; the first may have left through pthread_exit(). */
static enum condition process_condition(struct target target)
{
    int descriptor = openat(target.folder, "task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *threads = descriptor < 0 ? NULL : fdopendir(descriptor);
    if (!threads)
        return CONDITION_ENDED;
    enum condition condition = CONDITION_ENDED;
    for (struct dirent *entry; condition == CONDITION_ENDED && (entry = readdir(threads));)
        if (entry->d_name[0] != '.')
            condition = thread_condition(target, entry->d_name);
    closedir(threads);
    return condition;
}

bool request_has_ended(struct target target)
{
    return process_condition(target) == CONDITION_ENDED;
}

/* If the process is this same command watching a program, that program's pid; or else 0. */
static pid_t watched_by(struct target target)
{
    struct stat ours, theirs;
    if (stat("/proc/self/exe", &ours) != 0 || fstatat(target.folder, "exe", &theirs, 0) != 0 ||
        ours.st_dev != theirs.st_dev || ours.st_ino != theirs.st_ino)
        return 0;
    char *children = procfs_read(target.folder, "task/%d/children", target.pid);
    pid_t first = children ? (pid_t)strtol(children, NULL, 10) : 0;
    free(children);
    return first;
}

/* A process that was started a moment ago may not have loaded the library yet. */
struct target request_open(pid_t pid)
{
    struct target target = {pid, procfs_open(pid)};
    for (int waited_ms = 0;; waited_ms += FIRST_WAIT_MS) {
        pid_t program = watched_by(target);
        if (program) {
            close(target.folder);
            target = (struct target){program, procfs_open(program)};
        }
        enum condition condition = process_condition(target);
        if (condition == CONDITION_PRIVATE)
            fail("cannot look into process %d: %s", target.pid, not_permitted);
        if (condition != CONDITION_ENDED && condition != CONDITION_FOREIGN)
            return target;
        if (target.folder < 0 || (condition == CONDITION_ENDED && waited_ms >= STARTING_MS))
            fail("there is no running process %d", pid);
        if (waited_ms >= STARTING_MS)
            fail("process %d is not running under genc; start it with genc run --stacks all", pid);
        poll(NULL, 0, FIRST_WAIT_MS);
    }
}

static int listen_for(uint64_t token)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int length = snprintf(address.sun_path + 1, sizeof address.sun_path - 1, REQUEST_SOCKET_FORMAT,
                          (unsigned long)token);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0 ||
        bind(listener, (struct sockaddr *)&address,
             offsetof(struct sockaddr_un, sun_path) + 1 + length) != 0 ||
        listen(listener, SOMAXCONN) != 0)
        fail("cannot listen for the answer: %s", strerror(errno));
    return listener;
}

/* False if this user may not signal it. */
static bool send_request(struct target target, enum request_kind kind, uint64_t token)
{
    siginfo_t request = {.si_signo = REQUEST_SIGNAL, .si_code = SI_QUEUE, .si_errno = kind};
    request.si_pid = getpid();
    request.si_uid = getuid();
    request.si_ptr = (void *)token;
    return syscall(SYS_rt_sigqueueinfo, target.pid, REQUEST_SIGNAL, &request) == 0 ||
           errno != EPERM;
}

/* Anyone can connect to an abstract socket, so only the target's connection counts. */
static int accept_from(int listener, pid_t pid)
{
    for (int connection; (connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        struct ucred peer;
        if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) ==
                0 &&
            peer.pid == pid)
            return connection;
        close(connection);
    }
    return -1;
}

static bool shares_network(struct target target)
{
    struct stat ours, theirs;
    return stat("/proc/self/ns/net", &ours) != 0 ||
           fstatat(target.folder, "ns/net", &theirs, 0) != 0 || ours.st_ino == theirs.st_ino;
}

/* A check of a large heap takes long, but other obstacles pass quickly or not at all. */
static const char *reason_to_give_up(struct target target, enum condition condition,
                                     int64_t waited_ns, int64_t timeout_ns)
{
    if (condition == CONDITION_ENDED || condition == CONDITION_PRIVATE)
        return condition == CONDITION_ENDED ? request_ended : not_permitted;
    if (condition == CONDITION_FOREIGN && waited_ns > STARTING_MS * NS_PER_MS)
        return "it is not running under genc";
    if (waited_ns <= OBSTACLE_MS * NS_PER_MS && waited_ns <= timeout_ns)
        return NULL;
    if (condition != CONDITION_READY)
        return condition == CONDITION_STOPPED ? "it is stopped" : "genc is not listening in it";
    if (!shares_network(target))
        return "it is in another network namespace; run this command there, with nsenter --net";
    return waited_ns > timeout_ns ? "it needs a longer --timeout, or cannot open a socket" : NULL;
}

/* The setting goes to the first connection, and the answer comes on the next. */
static int take_connection(int listener, pid_t pid, const char **setting)
{
    int connection = accept_from(listener, pid);
    if (connection < 0 || !*setting)
        return connection;
    send(connection, *setting, strlen(*setting) + 1, MSG_NOSIGNAL);
    close(connection);
    *setting = NULL;
    return -1;
}

static const char *connect_to(struct target target, const struct question *question,
                              int *connection)
{
    uint64_t token;
    if (getrandom(&token, sizeof token, 0) != sizeof token)
        fail("cannot get random bytes: %s", strerror(errno));
    int listener = listen_for(token);
    const char *setting = question->setting, *obstacle = NULL;
    int64_t start_ns = clock_now_ns(CLOCK_MONOTONIC), waited_ns = 0;
    for (int wait_ms = FIRST_WAIT_MS; *connection < 0 && !obstacle;
         wait_ms += wait_ms < LONGEST_WAIT_MS ? wait_ms / 4 : 0) {
        /* Checked each time, since the signal kills a process that has gone on to exec another. */
        enum condition condition = process_condition(target);
        obstacle = reason_to_give_up(target, condition, waited_ns, question->timeout_ns);
        if (!obstacle && condition == CONDITION_READY &&
            !send_request(target, question->kind, token))
            obstacle = not_permitted;
        progress_show("waiting for the process", 0, 0);
        if (!obstacle && poll(&(struct pollfd){listener, POLLIN, 0}, 1, wait_ms) > 0)
            *connection = take_connection(listener, target.pid, &setting);
        waited_ns = clock_now_ns(CLOCK_MONOTONIC) - start_ns;
    }
    close(listener);
    return obstacle;
}

const char *request_ask(struct target target, const struct question *question,
                        struct snapshot *answer)
{
    int connection = -1;
    *answer = (struct snapshot){0};
    const char *obstacle = connect_to(target, question, &connection);
    if (!obstacle) {
        obstacle = snapshot_read(answer, connection);
        close(connection);
        if (obstacle && request_has_ended(target))
            obstacle = request_ended;
        else if (obstacle && !answer->file.count)
            obstacle = not_permitted;
    }
    if (obstacle)
        free(answer->file.items);
    progress_clear();
    return obstacle;
}
