#include "scan/stop/resume/resume_transfer.h"

#include "scan/os/seccomp.h"
#include "scan/stop/resume/resume_wait.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <termios.h>

/* The coarse clock lags by up to one tick. */
#define LONGEST_TICK_NS (10 * NS_PER_MS)

enum {
    /* /dev/zero to /dev/urandom fill any request unless a signal is pending. */
    MEMORY_MAJOR = 1,
    ZERO_MINOR = 5,
    URANDOM_MINOR = 9,
    /* What an interrupted recvmmsg may leave behind as the socket's error, besides EINTR. */
    KERNEL_RESTART_ERROR = 512,
};

enum shape {
    SHAPE_BUFFER,
    SHAPE_VECTOR,
    SHAPE_MESSAGE,
    SHAPE_MESSAGES,
    SHAPE_FILES, /* the kernel moves the offsets, so only the count changes */
    SHAPE_RANDOM,
    SHAPE_CONNECTION,
};

struct rule {
    short number;
    unsigned char shape;
    unsigned char events;             /* POLLIN or POLLOUT */
    unsigned char count_at, flags_at; /* 0 is none */
    unsigned char descriptor_at;
};

static const struct rule rules[] = {
    {SYS_read, SHAPE_BUFFER, POLLIN, 2, 0, 0},
    {SYS_write, SHAPE_BUFFER, POLLOUT, 2, 0, 0},
    {SYS_recvfrom, SHAPE_BUFFER, POLLIN, 2, 3, 0},
    {SYS_sendto, SHAPE_BUFFER, POLLOUT, 2, 3, 0},
    {SYS_readv, SHAPE_VECTOR, POLLIN, 0, 0, 0},
    {SYS_writev, SHAPE_VECTOR, POLLOUT, 0, 0, 0},
    {SYS_preadv2, SHAPE_VECTOR, POLLIN, 0, 0, 0},
    {SYS_pwritev2, SHAPE_VECTOR, POLLOUT, 0, 0, 0},
    {SYS_recvmsg, SHAPE_MESSAGE, POLLIN, 0, 2, 0},
    {SYS_sendmsg, SHAPE_MESSAGE, POLLOUT, 0, 2, 0},
    {SYS_recvmmsg, SHAPE_MESSAGES, POLLIN, 2, 3, 0},
    {SYS_sendmmsg, SHAPE_MESSAGES, POLLOUT, 2, 3, 0},
    {SYS_sendfile, SHAPE_FILES, POLLOUT, 3, 0, 0},
    {SYS_splice, SHAPE_FILES, POLLOUT, 4, 0, 2},
    {SYS_copy_file_range, SHAPE_FILES, POLLOUT, 4, 0, 2},
    {SYS_getrandom, SHAPE_RANDOM, 0, 1, 0, 0},
    {SYS_accept, SHAPE_CONNECTION, POLLIN, 0, 0, 0},
    {SYS_accept4, SHAPE_CONNECTION, POLLIN, 0, 0, 0},
    {SYS_connect, SHAPE_CONNECTION, POLLOUT, 0, 0, 0},
};

struct transfer {
    const struct resumption *resumption;
    const struct rule *rule;
    struct pollfd end;
    int flags;
    mode_t mode;
    dev_t device;
    bool is_local;       /* a Unix socket */
    uint64_t timeout_ns; /* the socket's or terminal's, or 0 */
    size_t done;         /* bytes, or messages */
};

static const struct rule *rule_for(long number)
{
    for (size_t i = 0; i < GENC_COUNT(rules); i++)
        if (rules[i].number == number)
            return &rules[i];
    return NULL;
}

bool transfer_is_one(long number)
{
    return rule_for(number) != NULL;
}

static int socket_number(const struct transfer *transfer, int option)
{
    int value = 0;
    sys_call(SYS_getsockopt, transfer->end.fd, SOL_SOCKET, option, &value,
             &(socklen_t){sizeof value});
    return value;
}

static bool read_terminal_settings(long descriptor, struct termios *settings)
{
    struct stat status = {0};
    sys_call(SYS_newfstatat, descriptor, "", &status, AT_EMPTY_PATH);
    return S_ISCHR(status.st_mode) && sys_call(SYS_ioctl, descriptor, TCGETS, settings) == 0;
}

static uint64_t terminal_timeout_ns(long descriptor)
{
    struct termios settings = {0};
    bool is_timed = read_terminal_settings(descriptor, &settings) && !(settings.c_lflag & ICANON) &&
                    !settings.c_cc[VMIN];
    return is_timed ? settings.c_cc[VTIME] * (NS_PER_S / 10) : 0;
}

bool transfer_restart_loses_time(const struct call *call)
{
    return (call->number == SYS_read || call->number == SYS_readv) &&
           terminal_timeout_ns(call->arguments[0]);
}

static GENC_NOINLINE void look_at(struct transfer *transfer, long descriptor, short events)
{
    struct stat status = {0};
    transfer->end = (struct pollfd){(int)descriptor, events, 0};
    sys_call(SYS_newfstatat, descriptor, "", &status, AT_EMPTY_PATH);
    transfer->mode = status.st_mode;
    transfer->device = status.st_rdev;
    if (S_ISCHR(status.st_mode) && events == POLLIN)
        transfer->timeout_ns = terminal_timeout_ns(descriptor);
    if (!S_ISSOCK(status.st_mode))
        return;
    struct timeval timeout = {0};
    sys_call(SYS_getsockopt, descriptor, SOL_SOCKET, events == POLLIN ? SO_RCVTIMEO : SO_SNDTIMEO,
             &timeout, &(socklen_t){sizeof timeout});
    transfer->timeout_ns = wait_span_ns(timeout.tv_sec, timeout.tv_usec * (long)NS_PER_US);
    transfer->is_local = socket_number(transfer, SO_DOMAIN) == AF_UNIX;
}

/* The rest of the buffer that holds byte `done`; empty at the end. */
static struct iovec piece_at(const struct transfer *transfer, size_t done)
{
    const long *arguments = transfer->resumption->call.arguments;
    struct iovec whole = {(void *)arguments[1], (size_t)arguments[2]};
    const struct iovec *vector = &whole;
    size_t count = 1;
    if (transfer->rule->shape == SHAPE_VECTOR) {
        vector = whole.iov_base;
        count = (unsigned)whole.iov_len;
    } else if (transfer->rule->shape == SHAPE_MESSAGE) {
        vector = ((const struct msghdr *)arguments[1])->msg_iov;
        count = ((const struct msghdr *)arguments[1])->msg_iovlen;
    }
    for (; count; done -= vector->iov_len, vector++, count--)
        if (done < vector->iov_len)
            return (struct iovec){(char *)vector->iov_base + done, vector->iov_len - done};
    return (struct iovec){0};
}

static bool blocks(const struct transfer *transfer)
{
    const struct call *call = &transfer->resumption->call;
    bool has_options = call->number == SYS_preadv2 || call->number == SYS_pwritev2;
    return !(transfer->flags & MSG_DONTWAIT) && !(has_options && (int)call->arguments[5]) &&
           !(sys_call(SYS_fcntl, transfer->end.fd, F_GETFL) & O_NONBLOCK);
}

/* How many bytes the call would wait for, were its buffers endless. */
static size_t bytes_awaited(const struct transfer *transfer)
{
    const struct call *call = &transfer->resumption->call;
    bool sends = transfer->end.events == POLLOUT;
    if (S_ISCHR(transfer->mode) && major(transfer->device) == MEMORY_MAJOR)
        return minor(transfer->device) >= ZERO_MINOR && minor(transfer->device) <= URANDOM_MINOR
                   ? SIZE_MAX
                   : 0;
    if (!blocks(transfer))
        return 0;
    struct termios terminal = {0};
    if (S_ISCHR(transfer->mode) && read_terminal_settings(transfer->end.fd, &terminal)) {
        bool counts = !(terminal.c_lflag & ICANON) && !terminal.c_cc[VTIME];
        return sends ? SIZE_MAX : counts ? terminal.c_cc[VMIN] : 0;
    }
    if (!S_ISSOCK(transfer->mode))
        return sends && S_ISFIFO(transfer->mode) ? SIZE_MAX : 0;
    if (socket_number(transfer, SO_TYPE) != SOCK_STREAM || transfer->flags & (MSG_PEEK | MSG_OOB))
        return 0;
    if (sends)
        return SIZE_MAX;
    /* The kernel has overwritten the size of the room for control data. */
    if (call->number == SYS_recvmsg && ((const struct msghdr *)call->arguments[1])->msg_control)
        return 0;
    return transfer->flags & MSG_WAITALL ? SIZE_MAX : (size_t)socket_number(transfer, SO_RCVLOWAT);
}

static size_t rest_of_bytes(const struct transfer *transfer, struct call *rest)
{
    struct iovec piece = piece_at(transfer, transfer->done);
    size_t awaited = piece.iov_len ? bytes_awaited(transfer) : 0;
    size_t count = GENC_MIN(piece.iov_len, awaited - GENC_MIN(awaited, transfer->done));
    bool sends = transfer->end.events == POLLOUT;
    /* A call that has made progress raises no SIGPIPE on a socket. */
    long flags = (transfer->flags & ~MSG_FASTOPEN) | (sends ? MSG_NOSIGNAL : MSG_WAITALL);
    *rest = (struct call){
        .number = sends ? SYS_sendto : SYS_recvfrom,
        .arguments = {transfer->end.fd, (long)piece.iov_base, (long)count, flags},
    };
    if (!S_ISSOCK(transfer->mode) || !seccomp_grants(rest->number, rest->arguments))
        rest->number = sends ? SYS_write : SYS_read;
    return seccomp_grants(rest->number, rest->arguments) ? count : 0;
}

static bool has_more_messages(const struct transfer *transfer)
{
    if (!blocks(transfer) || transfer->flags & MSG_WAITFORONE)
        return false;
    if (transfer->end.events == POLLOUT)
        return socket_number(transfer, SO_TYPE) != SOCK_STREAM;
    const struct timespec *left = (const void *)transfer->resumption->call.arguments[4];
    if (left && !left->tv_sec && !left->tv_nsec)
        return false;
    int error = socket_number(transfer, SO_ERROR);
    return !error || error == EINTR || error == KERNEL_RESTART_ERROR;
}

/* A pipe ends these by itself: by filling up, or by running empty. */
static bool has_more_to_move(const struct transfer *transfer)
{
    const struct call *call = &transfer->resumption->call;
    if (transfer->end.events != POLLOUT || S_ISFIFO(transfer->mode) || !blocks(transfer))
        return false;
    int in_pipe = 0;
    return call->number != SYS_splice ||
           (sys_call(SYS_ioctl, call->arguments[0], FIONREAD, &in_pipe) == 0 && in_pipe > 0);
}

/* Makes `rest` the next call. Returns its count, or 0 if the transfer would have ended here. */
static size_t rest_of(const struct transfer *transfer, struct call *rest)
{
    const struct rule *rule = transfer->rule;
    *rest = transfer->resumption->call;
    if (!transfer->done)
        return SIZE_MAX;
    long *count = &rest->arguments[rule->count_at];
    switch (rule->shape) {
    case SHAPE_CONNECTION:
        return 0;
    case SHAPE_MESSAGES:
        rest->arguments[1] += (long)(transfer->done * sizeof(struct mmsghdr));
        *count = (long)((unsigned)*count - transfer->done);
        return *count && has_more_messages(transfer) ? (size_t)*count : 0;
    case SHAPE_FILES:
        *count -= (long)transfer->done;
        return *count && has_more_to_move(transfer) ? (size_t)*count : 0;
    case SHAPE_RANDOM:
        rest->arguments[0] += (long)transfer->done;
        return (size_t)(*count -= (long)transfer->done);
    default:
        return rest_of_bytes(transfer, rest);
    }
}

/* Calling again at once would start the socket's time-out anew, or use up an error that the
 * program's next call should get. */
static bool must_poll_first(const struct transfer *transfer)
{
    return transfer->timeout_ns ||
           (transfer->done && S_ISSOCK(transfer->mode) && !transfer->is_local &&
            socket_number(transfer, SO_RCVLOWAT) == 1);
}

static long timed_out(const struct transfer *transfer)
{
    if (S_ISCHR(transfer->mode))
        return 0;
    return transfer->rule->number == SYS_connect && !transfer->is_local ? -EINPROGRESS : -EAGAIN;
}

/* SA_RESTART applies to a terminal, unlike a socket with a time-out. */
static bool is_restarted(const struct transfer *transfer, const struct attempt *attempt)
{
    return S_ISCHR(transfer->mode) && !transfer->done && !attempt->never_restarts;
}

/* Returns whether the transfer may go on. If not, `result` is what ends it. */
static bool poll_first(struct transfer *transfer, uint64_t start_ns, long *result)
{
    struct timespec timeout = wait_timespec(transfer->timeout_ns);
    struct attempt attempt = {
        .call = {.number = SYS_ppoll,
                 .arguments = {(long)&transfer->end, 1, transfer->timeout_ns ? (long)&timeout : 0}},
        .mask = &transfer->resumption->program_mask,
    };
    if (!seccomp_grants(SYS_ppoll, attempt.call.arguments))
        return true;
    wait_repeat(&attempt, start_ns);
    if (attempt.handled || attempt.call.result == -EINTR) {
        *result = -EINTR;
        return is_restarted(transfer, &attempt);
    }
    if (attempt.call.result == 0)
        *result = timed_out(transfer);
    return attempt.call.result != 0 && !(transfer->done && transfer->end.revents & POLLERR);
}

static long go_on(struct transfer *transfer)
{
    const struct resumption *resumption = transfer->resumption;
    uint64_t start_ns = GENC_MIN(resumption->start_ns + LONGEST_TICK_NS, resumption->cut_ns);
    struct attempt attempt = {.mask = &resumption->program_mask};
    long result = resumption->call.result;
    for (size_t count; (count = rest_of(transfer, &attempt.call));) {
        /* Sending on a Unix socket starts the time-out anew with each piece. */
        if (result > 0 && transfer->is_local && transfer->end.events == POLLOUT)
            start_ns = sys_now_ns();
        if (must_poll_first(transfer) && !poll_first(transfer, start_ns, &result))
            break;
        attempt.stopped = attempt.handled = false;
        call_attempt(&attempt);
        result = attempt.call.result;
        if (result == -EINTR && attempt.handled && is_restarted(transfer, &attempt))
            continue;
        transfer->done += (size_t)GENC_MAX(result, 0);
        bool was_cut = attempt.stopped && (result > 0 || result == -EINTR);
        if (attempt.handled || !(was_cut || (result > 0 && (size_t)result == count)))
            break;
        /* The poll said "ready", and yet the call blocked. */
        if (result < 0 && transfer->timeout_ns && sys_now_ns() > start_ns + transfer->timeout_ns)
            return timed_out(transfer);
    }
    return result;
}

long transfer_finish(const struct resumption *resumption)
{
    const struct call *call = &resumption->call;
    const struct rule *rule = rule_for(call->number);
    struct transfer transfer = {
        .resumption = resumption,
        .rule = rule,
        .flags = rule->flags_at ? (int)call->arguments[rule->flags_at] : 0,
        .done = (size_t)GENC_MAX(call->result, 0),
    };
    if (rule->events)
        look_at(&transfer, call->arguments[rule->descriptor_at], rule->events);
    if (call->number == SYS_splice && S_ISFIFO(transfer.mode))
        look_at(&transfer, call->arguments[0], POLLIN);
    long result = go_on(&transfer);
    return transfer.done ? (long)transfer.done : result;
}
