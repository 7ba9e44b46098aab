#include "scan/stop/resume/transfer.h"

#include "scan/os/seccomp.h"

#include <sys/ioctl.h>
#include <sys/uio.h>

/* Only generators cut a call with an offset short, and they ignore the offset. */
static const struct transfer_rule rules[] = {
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

const struct transfer_rule *transfer_rule_for(long number)
{
    for (size_t i = 0; i < GENC_COUNT(rules); i++)
        if (rules[i].number == number)
            return &rules[i];
    return NULL;
}

struct msghdr *transfer_header(const struct transfer *transfer)
{
    return transfer->rule->shape == SHAPE_MESSAGE ? (struct msghdr *)transfer->call->arguments[1]
                                                  : NULL;
}

struct iovec transfer_next_piece(const struct transfer *transfer)
{
    const long *arguments = transfer->call->arguments;
    const struct msghdr *header = transfer_header(transfer);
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
    const struct msghdr *header = transfer_header(transfer);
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
static void aim_at_piece(const struct transfer *transfer, struct transfer_step *step)
{
    long *arguments = step->attempt.call.arguments;
    const struct msghdr *header = transfer_header(transfer);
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

static size_t rest_of_bytes(const struct transfer *transfer, struct transfer_step *step)
{
    struct call *rest = &step->attempt.call;
    bool sends = transfer->end.sends;
    step->piece = transfer_next_piece(transfer);
    size_t awaited = bytes_awaited(transfer);
    step->piece.iov_len =
        GENC_MIN(step->piece.iov_len, awaited - GENC_MIN(awaited, transfer->done));
    aim_at_piece(transfer, step);
    /* A call that has made progress raises no SIGPIPE on a socket. */
    long flags = (transfer->flags & ~MSG_FASTOPEN) | (sends && transfer->done ? MSG_NOSIGNAL : 0);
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

size_t transfer_next_step(const struct transfer *transfer, struct transfer_step *step)
{
    const struct transfer_rule *rule = transfer->rule;
    struct call *rest = &step->attempt.call;
    *step = (struct transfer_step){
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
