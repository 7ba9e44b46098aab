#include "scan/stop/resume/resume_transfer.h"

#include "scan/os/seccomp.h"
#include "scan/stop/resume/resume_wait.h"
#include "scan/stop/resume/socket_error.h"
#include "scan/stop/resume/transfer.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/uio.h>

/* The coarse clock lags by up to one tick. */
#define LONGEST_TICK_NS (10 * NS_PER_MS)

bool transfer_is_one(long number)
{
    return transfer_rule_for(number) != NULL;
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
    const struct transfer_rule *rule = transfer_rule_for(rest->number);
    bool can = transfer->end.kind == ENDPOINT_STREAM && transfer->end.timeout_ns &&
               !transfer->end.renews_timeout && !transfer->peeks && rule->flags_at &&
               rule->shape != SHAPE_MESSAGES;
    if (can)
        rest->arguments[rule->flags_at] |= MSG_DONTWAIT;
    return can;
}

static void note_result(struct transfer *transfer, const struct transfer_step *step)
{
    long result = step->attempt.call.result;
    struct msghdr *header = transfer_header(transfer);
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
    struct transfer_step step;
    for (size_t count; (!is_batch || finish_last_message(transfer)) &&
                       (count = transfer_next_step(transfer, &step));) {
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
    message.rule = transfer_rule_for(call.number);
    message.flags &= ~MSG_WAITFORONE;
    message.peeks = peeks_at_same_bytes(&message);
    message.done = last->msg_len;
    if (message.done && !(batch->flags & MSG_WAITFORONE && batch->done > 1))
        go_on(&message);
    last->msg_len = (unsigned)message.done;
    return !message.is_interrupted && !(batch->end.sends && transfer_next_piece(&message).iov_len);
}

long transfer_finish(const struct resumption *resumption)
{
    const struct call *call = &resumption->call;
    const struct transfer_rule *rule = transfer_rule_for(call->number);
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
            transfer.done ? resumption->overwritten : transfer_header(&transfer)->msg_controllen;
    if (transfer.done && (end->renews_timeout || rule->shape == SHAPE_MESSAGES))
        transfer.start_ns = sys_now_ns();
    long result = go_on(&transfer);
    return transfer.done ? (long)transfer.done : result;
}
