#include "scan/stop/resume/resume_transfer.h"

#include "scan/os/seccomp.h"
#include "scan/stop/resume/endpoint.h"
#include "scan/stop/resume/resume_wait.h"
#include "scan/stop/resume/socket_error.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/uio.h>

/* The coarse clock lags by up to one tick. */
#define LONGEST_TICK_NS (10 * NS_PER_MS)

enum shape {
    SHAPE_BUFFER,
    SHAPE_VECTOR,
    SHAPE_MESSAGE,
    SHAPE_MESSAGES,
    SHAPE_FILES, /* the kernel moves the offsets, so only the count changes */
    SHAPE_FILL,  /* a buffer, just before its size, that is filled without waiting */
    SHAPE_CONNECTION,
};

struct rule {
    short number;
    unsigned char shape;
    bool sends;
    unsigned char count_at, flags_at; /* 0 is none */
    unsigned char descriptor_at;
};

/* Only generators cut a call with an offset short, and they ignore the offset. */
static const struct rule rules[] = {
    {SYS_read, SHAPE_BUFFER, false, 2, 0, 0},
    {SYS_write, SHAPE_BUFFER, true, 2, 0, 0},
    {SYS_pread64, SHAPE_BUFFER, false, 2, 0, 0},
    {SYS_pwrite64, SHAPE_BUFFER, true, 2, 0, 0},
    {SYS_recvfrom, SHAPE_BUFFER, false, 2, 3, 0},
    {SYS_sendto, SHAPE_BUFFER, true, 2, 3, 0},
    {SYS_readv, SHAPE_VECTOR, false, 0, 0, 0},
    {SYS_writev, SHAPE_VECTOR, true, 0, 0, 0},
    {SYS_preadv, SHAPE_VECTOR, false, 0, 0, 0},
    {SYS_pwritev, SHAPE_VECTOR, true, 0, 0, 0},
    {SYS_preadv2, SHAPE_VECTOR, false, 0, 0, 0},
    {SYS_pwritev2, SHAPE_VECTOR, true, 0, 0, 0},
    {SYS_recvmsg, SHAPE_MESSAGE, false, 0, 2, 0},
    {SYS_sendmsg, SHAPE_MESSAGE, true, 0, 2, 0},
    {SYS_recvmmsg, SHAPE_MESSAGES, false, 2, 3, 0},
    {SYS_sendmmsg, SHAPE_MESSAGES, true, 2, 3, 0},
    {SYS_sendfile, SHAPE_FILES, true, 3, 0, 0},
    {SYS_splice, SHAPE_FILES, true, 4, 0, 2},
    {SYS_copy_file_range, SHAPE_FILES, true, 4, 0, 2},
    {SYS_getrandom, SHAPE_FILL, false, 1, 0, 0},
    {SYS_getdents, SHAPE_FILL, false, 2, 0, 0},
    {SYS_getdents64, SHAPE_FILL, false, 2, 0, 0},
    {SYS_accept, SHAPE_CONNECTION, false, 0, 0, 0},
    {SYS_accept4, SHAPE_CONNECTION, false, 0, 0, 0},
    {SYS_connect, SHAPE_CONNECTION, true, 0, 0, 0},
};

struct transfer {
    const struct resumption *resumption;
    const struct call *call;
    const struct rule *rule;
    struct endpoint end;
    int flags;
    bool peeks;           /* each call sees the same bytes again */
    bool is_interrupted;  /* by the program's signal */
    size_t control_bytes; /* the room that recvmsg was given, which the kernel has overwritten */
    uint64_t start_ns;    /* of the time-out */
    size_t done;          /* bytes, or messages */
};

/* One further call, and what its arguments point to. */
struct step {
    struct attempt attempt;
    struct iovec piece;
    struct msghdr header;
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

bool transfer_restart_loses_time(const struct call *call)
{
    return (call->number == SYS_read || call->number == SYS_readv || call->number == SYS_preadv2) &&
           endpoint_is_timed_terminal(call->arguments[0]);
}

bool transfer_clear_interruption(const struct call *call)
{
    int descriptor = (int)call->arguments[0];
    return call->number == SYS_recvmmsg && call->result > 0 &&
           call->result < (unsigned)call->arguments[2] &&
           !(call->arguments[3] & (MSG_DONTWAIT | MSG_WAITFORONE)) &&
           !(sys_call(SYS_fcntl, descriptor, F_GETFL) & O_NONBLOCK) &&
           socket_error_hold(descriptor, endpoint_option(descriptor, SO_ERROR));
}

static struct msghdr *header_of(const struct transfer *transfer)
{
    return transfer->rule->shape == SHAPE_MESSAGE ? (struct msghdr *)transfer->call->arguments[1]
                                                  : NULL;
}

/* The rest of the buffer that holds the next byte; empty at the end. */
static struct iovec next_piece(const struct transfer *transfer)
{
    const long *arguments = transfer->call->arguments;
    const struct msghdr *header = header_of(transfer);
    struct iovec whole = {(void *)arguments[1], (size_t)arguments[2]};
    bool is_vector = transfer->rule->shape == SHAPE_VECTOR;
    const struct iovec *vector = header ? header->msg_iov : is_vector ? whole.iov_base : &whole;
    size_t count = header ? header->msg_iovlen : is_vector ? (unsigned)whole.iov_len : 1;
    for (size_t done = transfer->done; count; done -= vector->iov_len, vector++, count--)
        if (done < vector->iov_len)
            return (struct iovec){(char *)vector->iov_base + done, vector->iov_len - done};
    return (struct iovec){0};
}

/* A Unix socket ends a message where descriptors come with it, or where its sender changes. */
static bool ends_at_control_data(const struct transfer *transfer)
{
    const struct msghdr *header = header_of(transfer);
    if (!header || !transfer->done)
        return false;
    return (header->msg_control && !transfer->control_bytes) ||
           (transfer->end.is_local &&
            (header->msg_flags & MSG_CTRUNC || (header->msg_control && header->msg_controllen)));
}

/* How many bytes the call would wait for, were its buffers endless. */
static size_t bytes_awaited(const struct transfer *transfer)
{
    const struct endpoint *end = &transfer->end;
    if (end->kind == ENDPOINT_GENERATOR)
        return SIZE_MAX;
    if (!end->blocks || end->kind == ENDPOINT_OTHER || end->kind == ENDPOINT_DATAGRAMS)
        return 0;
    if (end->sends)
        return transfer->flags & MSG_OOB ? 0 : SIZE_MAX;
    if (transfer->flags & (MSG_OOB | MSG_ERRQUEUE) ||
        (transfer->flags & MSG_PEEK && end->is_local) || ends_at_control_data(transfer))
        return 0;
    return transfer->flags & MSG_WAITALL ? SIZE_MAX : end->least_bytes;
}

/* Points the same call at the step's piece; a peek starts from the beginning again. */
static void aim_at_piece(const struct transfer *transfer, struct step *step)
{
    long *arguments = step->attempt.call.arguments;
    const struct msghdr *header = header_of(transfer);
    if (header) {
        step->header = (struct msghdr){
            .msg_iov = transfer->peeks ? header->msg_iov : &step->piece,
            .msg_iovlen = transfer->peeks ? header->msg_iovlen : 1,
            .msg_control = transfer->control_bytes ? header->msg_control : NULL,
            .msg_controllen = header->msg_control ? transfer->control_bytes : 0,
        };
        arguments[1] = (long)&step->header;
    } else if (!transfer->peeks) {
        bool is_vector = transfer->rule->shape == SHAPE_VECTOR;
        arguments[1] = (long)(is_vector ? &step->piece : step->piece.iov_base);
        arguments[2] = is_vector ? 1 : (long)step->piece.iov_len;
    }
}

static size_t rest_of_bytes(const struct transfer *transfer, struct step *step)
{
    struct call *rest = &step->attempt.call;
    bool sends = transfer->end.sends;
    step->piece = next_piece(transfer);
    size_t awaited = bytes_awaited(transfer);
    step->piece.iov_len =
        GENC_MIN(step->piece.iov_len, awaited - GENC_MIN(awaited, transfer->done));
    aim_at_piece(transfer, step);
    /* A call that has made progress raises no SIGPIPE on a socket. */
    long flags = (transfer->flags & ~MSG_FASTOPEN) | (!sends           ? 0
                                                      : transfer->done ? MSG_NOSIGNAL
                                                                       : 0);
    struct call with_flags = {
        SYS_sendto,
        {transfer->end.descriptor, (long)step->piece.iov_base, (long)step->piece.iov_len, flags},
        0};
    if (transfer->rule->flags_at)
        rest->arguments[transfer->rule->flags_at] = flags;
    else if (sends && transfer->end.kind == ENDPOINT_STREAM &&
             seccomp_grants(SYS_sendto, with_flags.arguments))
        *rest = with_flags;
    return seccomp_grants(rest->number, rest->arguments) ? step->piece.iov_len : 0;
}

/* recvmmsg looks at its own time-out only after each message, and stores what is left of it. */
static size_t rest_of_messages(const struct transfer *transfer, struct call *rest)
{
    struct timespec *left = transfer->end.sends ? NULL : (void *)rest->arguments[4];
    size_t count = GENC_MIN((unsigned)rest->arguments[2], transfer->end.sends ? UIO_MAXIOV : ~0U);
    if (!transfer->end.blocks || transfer->flags & MSG_WAITFORONE)
        return transfer->done ? 0 : count;
    if (transfer->done >= count || (transfer->done && left && !left->tv_sec && !left->tv_nsec))
        return 0;
    rest->arguments[1] += (long)(transfer->done * sizeof(struct mmsghdr));
    /* Received one at a time, they leave no interruption in the socket. */
    rest->arguments[2] = transfer->end.sends ? (long)(count - transfer->done) : 1;
    return (size_t)rest->arguments[2];
}

/* A pipe ends these by itself: by filling up, or by running empty. */
static bool has_more_to_move(const struct transfer *transfer)
{
    const struct call *call = transfer->call;
    if (!transfer->end.sends || transfer->end.kind == ENDPOINT_PIPE || !transfer->end.blocks)
        return false;
    int in_pipe = 0;
    return call->number != SYS_splice ||
           (sys_call(SYS_ioctl, call->arguments[0], FIONREAD, &in_pipe) == 0 && in_pipe > 0);
}

/* Prepares the next call. Returns its count, or 0 if the transfer would have ended here. */
static size_t rest_of(const struct transfer *transfer, struct step *step)
{
    const struct rule *rule = transfer->rule;
    struct call *rest = &step->attempt.call;
    *step = (struct step){
        .attempt = {.call = *transfer->call, .mask = &transfer->resumption->program_mask}};
    bool writes_stream = transfer->end.kind == ENDPOINT_STREAM && rule->sends && !rule->flags_at &&
                         rule->shape <= SHAPE_VECTOR;
    if (rule->shape == SHAPE_MESSAGES)
        return rest_of_messages(transfer, rest);
    if (!transfer->done && !(writes_stream && transfer->end.blocks))
        return SIZE_MAX;
    long *count = &rest->arguments[rule->count_at];
    switch (rule->shape) {
    case SHAPE_CONNECTION:
        return 0;
    case SHAPE_FILES:
        *count -= (long)transfer->done;
        return *count && has_more_to_move(transfer) ? (size_t)*count : 0;
    case SHAPE_FILL:
        count[-1] += (long)transfer->done;
        return (size_t)(*count -= (long)transfer->done);
    default:
        return rest_of_bytes(transfer, step);
    }
}

/* Calling again at once would start the time-out anew, or use up an error that the program's next
 * call should get. Polling would wait for a stream's whole low-water mark, and not for a peek. */
static bool must_poll_first(const struct transfer *transfer)
{
    const struct endpoint *end = &transfer->end;
    if (!transfer->done)
        return end->timeout_ns && !(end->kind == ENDPOINT_TERMINAL && end->least_bytes);
    if (end->kind == ENDPOINT_STREAM && (end->least_bytes > 1 || transfer->peeks))
        return false;
    return end->timeout_ns || (endpoint_is_socket(end) && !end->is_local);
}

static long timed_out(const struct transfer *transfer)
{
    if (transfer->end.kind == ENDPOINT_TERMINAL)
        return 0;
    return transfer->rule->number == SYS_connect && !transfer->end.is_local ? -EINPROGRESS
                                                                            : -EAGAIN;
}

/* Whether the program's handler, if one ran, ends the transfer. SA_RESTART applies to a terminal,
 * unlike a socket with a time-out. */
static bool is_interrupted(struct transfer *transfer, const struct attempt *attempt)
{
    bool restarts =
        transfer->end.kind == ENDPOINT_TERMINAL && !transfer->done && !attempt->never_restarts;
    return transfer->is_interrupted = attempt->handled && !restarts;
}

/* Returns whether the transfer may go on. If not, `result` is what ends it. */
static GENC_NOINLINE bool poll_first(struct transfer *transfer, long *result)
{
    const struct endpoint *end = &transfer->end;
    struct pollfd watched = {end->descriptor, end->sends ? POLLOUT : POLLIN, 0};
    struct timespec timeout = sys_timespec(end->timeout_ns);
    struct attempt attempt;
    do {
        attempt = (struct attempt){
            .call = {SYS_ppoll, {(long)&watched, 1, end->timeout_ns ? (long)&timeout : 0}, 0},
            .mask = &transfer->resumption->program_mask,
        };
        if (!seccomp_grants(SYS_ppoll, attempt.call.arguments))
            return true;
        wait_repeat(&attempt, transfer->start_ns);
        /* A restarted read has its whole time-out again. */
        if (attempt.handled)
            transfer->start_ns = sys_now_ns();
    } while (attempt.handled && !is_interrupted(transfer, &attempt));
    if (attempt.handled || attempt.call.result == -EINTR || attempt.call.result == 0) {
        *result = attempt.handled || attempt.call.result ? -EINTR : timed_out(transfer);
        return false;
    }
    /* A stream that has not hung up reports only its queue of notifications this way. */
    bool has_error =
        watched.revents & POLLERR && (end->kind != ENDPOINT_STREAM || watched.revents & POLLHUP);
    return !(transfer->done && has_error);
}

/* After a poll, a call that blocked would get the stream's whole time-out again. */
static bool forbid_blocking(const struct transfer *transfer, struct call *rest)
{
    const struct rule *rule = rule_for(rest->number);
    bool can = transfer->end.kind == ENDPOINT_STREAM && transfer->end.timeout_ns &&
               !transfer->end.renews_timeout && !transfer->peeks && rule->flags_at &&
               rule->shape != SHAPE_MESSAGES;
    if (can)
        rest->arguments[rule->flags_at] |= MSG_DONTWAIT;
    return can;
}

static void note_result(struct transfer *transfer, const struct step *step)
{
    long result = step->attempt.call.result;
    struct msghdr *header = header_of(transfer);
    if (result <= 0) {
        if (transfer->done && !transfer->end.sends && endpoint_is_socket(&transfer->end))
            socket_error_hold(transfer->end.descriptor, (int)-result);
        return;
    }
    if (header && !transfer->end.sends && transfer->done) {
        header->msg_flags |= step->header.msg_flags;
        if (step->header.msg_controllen)
            header->msg_controllen = step->header.msg_controllen;
    }
    transfer->done = (transfer->peeks ? 0 : transfer->done) + (size_t)result;
    if (transfer->end.renews_timeout || transfer->rule->shape == SHAPE_MESSAGES)
        transfer->start_ns = sys_now_ns();
}

static bool peeks_at_same_bytes(const struct transfer *transfer)
{
    return transfer->flags & MSG_PEEK && endpoint_option(transfer->end.descriptor, SO_PEEK_OFF) < 0;
}

static bool is_late(const struct transfer *transfer)
{
    return transfer->end.timeout_ns && sys_now_ns() > transfer->start_ns + transfer->end.timeout_ns;
}

/* A signal may have left the last message on a stream half done. Returns whether to go on. */
static bool finish_last_message(struct transfer *batch);

/* Returns the last result. */
static long go_on(struct transfer *transfer) /* NOLINT(misc-no-recursion): one level */
{
    long result = transfer->call->result;
    bool is_batch = transfer->rule->shape == SHAPE_MESSAGES, trusts_poll = true;
    struct step step;
    for (size_t count;
         (!is_batch || finish_last_message(transfer)) && (count = rest_of(transfer, &step));) {
        bool polls = must_poll_first(transfer);
        if (polls && !poll_first(transfer, &result))
            break;
        bool never_blocks = polls && trusts_poll && forbid_blocking(transfer, &step.attempt.call);
        if (transfer->call->number == SYS_recvmmsg)
            wait_update_batch_timeout(transfer->resumption);
        call_attempt(&step.attempt);
        result = step.attempt.call.result;
        bool ends = is_interrupted(transfer, &step.attempt);
        note_result(transfer, &step);
        trusts_poll = !never_blocks || result != -EAGAIN;
        bool was_cut =
            (step.attempt.stopped || step.attempt.handled) && (result > 0 || result == -EINTR);
        bool has_more =
            result > 0 && (never_blocks || ((size_t)result == count && !transfer->peeks));
        if (ends || !(was_cut || has_more || !trusts_poll))
            break;
        if (is_late(transfer) && (result < 0 || !polls))
            return timed_out(transfer);
    }
    return result;
}

static GENC_NOINLINE bool
finish_last_message(struct transfer *batch) /* NOLINT(misc-no-recursion) */
{
    if (!batch->done || batch->end.kind != ENDPOINT_STREAM)
        return true;
    struct mmsghdr *last = (struct mmsghdr *)batch->call->arguments[1] + batch->done - 1;
    struct call call = {batch->end.sends ? SYS_sendmsg : SYS_recvmsg,
                        {batch->end.descriptor, (long)&last->msg_hdr},
                        last->msg_len};
    struct transfer message = *batch;
    message.call = &call;
    message.rule = rule_for(call.number);
    message.flags &= ~MSG_WAITFORONE;
    message.peeks = peeks_at_same_bytes(&message);
    message.done = last->msg_len;
    if (message.done && !(batch->flags & MSG_WAITFORONE && batch->done > 1))
        go_on(&message);
    last->msg_len = (unsigned)message.done;
    return !message.is_interrupted && !(batch->end.sends && next_piece(&message).iov_len);
}

long transfer_finish(const struct resumption *resumption)
{
    const struct call *call = &resumption->call;
    const struct rule *rule = rule_for(call->number);
    struct transfer transfer = {
        .resumption = resumption,
        .call = call,
        .rule = rule,
        .flags = rule->flags_at ? (int)call->arguments[rule->flags_at] : 0,
        .start_ns = GENC_MIN(resumption->start_ns + LONGEST_TICK_NS, resumption->cut_ns),
        .done = (size_t)GENC_MAX(call->result, 0),
    };
    struct endpoint *end = &transfer.end;
    if (rule->shape != SHAPE_FILL)
        endpoint_describe(end, call->arguments[rule->descriptor_at], rule->sends);
    if (call->number == SYS_splice && end->kind == ENDPOINT_PIPE)
        endpoint_describe(end, call->arguments[0], false);
    bool has_options = call->number == SYS_preadv2 || call->number == SYS_pwritev2;
    end->blocks &=
        !(transfer.flags & MSG_DONTWAIT) && !(has_options && call->arguments[5] & RWF_NOWAIT);
    transfer.peeks = rule->shape != SHAPE_MESSAGES && peeks_at_same_bytes(&transfer);
    if (call->number == SYS_recvmsg)
        transfer.control_bytes =
            transfer.done ? resumption->overwritten : header_of(&transfer)->msg_controllen;
    if (transfer.done && (end->renews_timeout || rule->shape == SHAPE_MESSAGES))
        transfer.start_ns = sys_now_ns();
    long result = go_on(&transfer);
    return transfer.done ? (long)transfer.done : result;
}
