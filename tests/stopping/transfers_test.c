/* Stops never shorten a transfer, lose or repeat its bytes, or make it wait for more. */
#include "tests/stopping/stops.h"

#include "base/range.h"
#include "scan/stop/stop_signal.h"

#include <dirent.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

enum { BYTES = 1 << 20, STEP_BYTES = 1 << 15, PART_BYTES = 300001 };
enum channel { PIPE, LOCAL, TCP, TERMINAL };

static unsigned char sent[BYTES], received[BYTES];
static int reader, writer;

static void open_tcp(int ends[2])
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int server = socket(AF_INET, SOCK_STREAM, 0);
    ends[1] = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(server, SOL_SOCKET, SO_RCVBUF, &(int){1 << 17}, sizeof(int));
    setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &(int){1 << 17}, sizeof(int));
    ck_assert(bind(server, &address, sizeof address) == 0 && listen(server, 1) == 0 &&
              getsockname(server, &address, &(socklen_t){sizeof address}) == 0 &&
              connect(ends[1], &address, sizeof address) == 0);
    ends[0] = accept(server, NULL, NULL);
}

static void open_channel(enum channel channel)
{
    int ends[2];
    struct termios raw = {0};
    cfmakeraw(&raw);
    if (channel == PIPE)
        ck_assert_int_eq(pipe(ends), 0);
    else if (channel == LOCAL)
        ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    else if (channel == TERMINAL)
        ck_assert_int_eq(openpty(&ends[0], &ends[1], NULL, &raw, NULL), 0);
    else
        open_tcp(ends);
    reader = ends[0];
    writer = ends[1];
    for (size_t i = 0; i < BYTES; i++)
        sent[i] = (unsigned char)(i % 251);
}

#define PARTS(buffer)                                                                              \
    ((struct iovec[]){{buffer, PART_BYTES},                                                        \
                      {NULL, 0},                                                                   \
                      {(buffer) + PART_BYTES, 1},                                                  \
                      {(buffer) + PART_BYTES + 1, BYTES - PART_BYTES - 1}})

static long by_write(void)
{
    return write(writer, sent, BYTES);
}

static long by_writev(void)
{
    return writev(writer, PARTS(sent), 4);
}

static long by_pwritev2(void)
{
    return pwritev2(writer, PARTS(sent), 4, -1, RWF_DSYNC);
}

static long by_sendmmsg(void)
{
    struct iovec *parts = PARTS(sent);
    struct mmsghdr messages[] = {{{.msg_iov = parts, .msg_iovlen = 3}, 0},
                                 {{.msg_iov = parts + 3, .msg_iovlen = 1}, 0}};
    return sendmmsg(writer, messages, 2, 0) == 2 ? messages[0].msg_len + messages[1].msg_len : 0;
}

static long by_stdio(void)
{
    setsockopt(writer, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){100, 0}, sizeof(struct timeval));
    FILE *stream = fdopen(writer, "w");
    size_t count = fwrite(sent, 1, BYTES, stream);
    return fflush(stream) == 0 ? (long)count : -1;
}

static long by_send(void)
{
    return send(writer, sent, BYTES, 0);
}

static long by_sendmsg(void)
{
    return sendmsg(writer, &(struct msghdr){.msg_iov = PARTS(sent), .msg_iovlen = 4}, 0);
}

static long by_timed_write(void)
{
    setsockopt(writer, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){100, 0}, sizeof(struct timeval));
    return by_write();
}

static long by_sendfile(void)
{
    int file = memfd_create("data", 0);
    return write(file, sent, BYTES) == BYTES ? sendfile(writer, file, &(off_t){0}, 2 * BYTES) : 0;
}

static long by_splice(void)
{
    int ends[2];
    bool full = pipe(ends) == 0 && fcntl(ends[1], F_SETPIPE_SZ, BYTES) > 0 &&
                write(ends[1], sent, BYTES) == BYTES;
    return full ? splice(ends[0], NULL, writer, NULL, 2 * BYTES, 0) : 0;
}

static const struct {
    enum channel channel;
    long (*call)(void);
} sends[] = {
    {PIPE, by_write},        {PIPE, by_writev},     {TERMINAL, by_write}, {LOCAL, by_send},
    {LOCAL, by_sendmsg},     {TCP, by_writev},      {TCP, by_sendmsg},    {LOCAL, by_sendfile},
    {LOCAL, by_timed_write}, {TCP, by_timed_write}, {TCP, by_sendfile},   {LOCAL, by_splice},
    {PIPE, by_pwritev2},     {LOCAL, by_sendmmsg},  {TCP, by_sendmmsg},   {TCP, by_stdio},
};

START_TEST(a_blocking_send_is_whole)
{
    struct caller caller = {.name = "the send", .call = sends[_i].call, .expected = BYTES};
    open_channel(sends[_i].channel);
    caller_start(&caller);
    for (long done = 0, got = 0; done < BYTES; done += got) {
        stop_once(NULL, NULL);
        ck_assert(!GENC_LOAD(caller.done) || caller.result == BYTES);
        got = read(reader, received + done, GENC_MIN(STEP_BYTES, BYTES - done));
        ck_assert_int_gt(got, 0);
    }
    caller_check(&caller);
    ck_assert_mem_eq(received, sent, BYTES);
}

static long by_recv(void)
{
    return recv(reader, received, BYTES, MSG_WAITALL);
}

static long by_recvmsg(void)
{
    struct msghdr message = {.msg_iov = PARTS(received), .msg_iovlen = 4};
    return recvmsg(reader, &message, MSG_WAITALL);
}

static long by_recvmsg_with_control(void)
{
    char control[64];
    struct msghdr message = {.msg_iov = PARTS(received),
                             .msg_iovlen = 4,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    return recvmsg(reader, &message, MSG_WAITALL);
}

static long by_recvmmsg_of_all(void)
{
    struct iovec *parts = PARTS(received);
    struct mmsghdr messages[] = {{{.msg_iov = parts, .msg_iovlen = 3}, 0},
                                 {{.msg_iov = parts + 3, .msg_iovlen = 1}, 0}};
    return recvmmsg(reader, messages, 2, MSG_WAITALL, NULL) == 2
               ? messages[0].msg_len + messages[1].msg_len
               : 0;
}

static long by_timed_recv(void)
{
    setsockopt(reader, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){100, 0}, sizeof(struct timeval));
    return by_recv();
}

static long (*const receives[])(void) = {by_recv, by_recvmsg, by_recvmsg_with_control,
                                         by_recvmmsg_of_all, by_timed_recv};

START_TEST(waiting_for_all_gets_all)
{
    struct caller caller = {.name = "recv", .call = receives[_i / 2], .expected = BYTES};
    open_channel(_i % 2 ? TCP : LOCAL);
    caller_start(&caller);
    for (size_t done = 0; done < BYTES; done += STEP_BYTES) {
        ck_assert(!GENC_LOAD(caller.done));
        ck_assert_int_eq(write(writer, sent + done, STEP_BYTES), STEP_BYTES);
        stop_once(NULL, NULL);
    }
    caller_check(&caller);
    ck_assert_mem_eq(received, sent, BYTES);
}

static void send_bytes(const struct caller *caller, int descriptor, long count)
{
    ck_assert_int_eq(write(descriptor, sent, (size_t)count), count);
    caller_await_sleep(caller);
    stop_once(NULL, NULL);
    caller_await_sleep(caller);
}

static long by_peek(void)
{
    return recv(reader, received, 30, MSG_WAITALL | MSG_PEEK);
}

START_TEST(a_peek_waits_for_all)
{
    struct caller caller = {.name = "recv", .call = by_peek, .expected = 30};
    open_channel(TCP);
    caller_start(&caller);
    for (int i = 0; i < 3; i++)
        send_bytes(&caller, writer, 10);
    caller_check(&caller);
    ck_assert_mem_eq(received + 20, sent, 10);
}

union descriptor_message {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof(int))];
};

static long receive_descriptor(void)
{
    union descriptor_message control = {0};
    struct msghdr message = {.msg_iov = PARTS(received),
                             .msg_iovlen = 4,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    long count = recvmsg(reader, &message, MSG_WAITALL);
    return CMSG_FIRSTHDR(&message) && control.header.cmsg_type == SCM_RIGHTS ? count : 0;
}

START_TEST(a_descriptor_arrives_and_ends_the_message)
{
    struct caller caller = {.name = "recvmsg", .call = receive_descriptor, .expected = 15};
    union descriptor_message control = {{CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
    open_channel(LOCAL);
    memcpy(CMSG_DATA(&control.header), &writer, sizeof writer);
    caller_start(&caller);
    send_bytes(&caller, writer, 10);
    struct msghdr message = {.msg_iov = &(struct iovec){sent, 5},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    ck_assert_int_eq(sendmsg(writer, &message, 0), 5);
    caller_check(&caller);
}

enum { TIME_OUT_MS = 1000, DATA_AT_MS = 900 };

static long receive_until_time_out(void)
{
    setsockopt(reader, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){TIME_OUT_MS / 1000, 0},
               sizeof(struct timeval));
    return by_recv();
}

START_TEST(data_does_not_start_a_time_out_again)
{
    struct caller caller = {.name = "recv", .call = receive_until_time_out};
    open_channel(TCP);
    caller_start(&caller);
    send_bytes(&caller, writer, 10);
    sys_nap(DATA_AT_MS * NS_PER_MS);
    ck_assert_int_eq(write(writer, sent, 10), 10);
    pthread_join(caller.thread, NULL);
    ck_assert(caller.result >= 10 && caller.elapsed_ns < (DATA_AT_MS + TIME_OUT_MS) * NS_PER_MS);
}

START_TEST(a_reset_is_left_for_the_next_call)
{
    struct caller caller = {.name = "recv", .call = by_recv, .expected = 10};
    open_channel(TCP);
    caller_start(&caller);
    send_bytes(&caller, writer, 10);
    setsockopt(writer, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    close(writer);
    caller_check(&caller);
    ck_assert(by_recv() == -1 && errno == ECONNRESET);
}

static long by_terminal_read(void)
{
    return read(writer, received, BYTES);
}

START_TEST(a_terminal_read_waits_for_its_minimum)
{
    struct caller caller = {.name = "read", .call = by_terminal_read, .expected = 3};
    struct termios settings;
    open_channel(TERMINAL);
    tcgetattr(writer, &settings);
    settings.c_cc[VMIN] = 3;
    settings.c_cc[VTIME] = _i ? UINT8_MAX : 0;
    tcsetattr(writer, TCSANOW, &settings);
    caller_start(&caller);
    for (int i = 0; i < 3; i++)
        send_bytes(&caller, reader, 1);
    caller_check(&caller);
}

static long by_master_read(void)
{
    return read(reader, received, BYTES);
}

START_TEST(a_terminals_master_has_no_time_out)
{
    struct caller caller = {.name = "read", .call = by_master_read, .expected = 1};
    struct termios settings = {.c_cflag = CREAD | CS8, .c_cc[VTIME] = 1};
    open_channel(TERMINAL);
    tcsetattr(writer, TCSANOW, &settings);
    caller_start(&caller);
    stop_once(NULL, NULL);
    sys_nap(150 * NS_PER_MS);
    send_bytes(&caller, writer, 1);
    caller_check(&caller);
}

static long by_recvmmsg(void)
{
    struct mmsghdr messages[3];
    struct iovec buffer = {received, BYTES};
    for (size_t i = 0; i < GENC_COUNT(messages); i++)
        messages[i] = (struct mmsghdr){{.msg_iov = &buffer, .msg_iovlen = 1}, 0};
    long count = recvmmsg(reader, messages, GENC_COUNT(messages), 0, NULL);
    return count == 3 ? (long)messages[2].msg_len : count;
}

START_TEST(a_batch_of_messages_is_whole_and_leaves_no_error)
{
    struct caller caller = {.name = "recvmmsg", .call = by_recvmmsg, .expected = 30};
    int ends[2];
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends), 0);
    reader = ends[0];
    caller_start(&caller);
    for (long size = 10; size <= 30; size += 10)
        send_bytes(&caller, ends[1], size);
    caller_check(&caller);
    ck_assert(recv(reader, received, 1, MSG_DONTWAIT) == -1 && errno == EAGAIN);
}

/* Two UDP sockets of the test's own, connected to each other. */
static void open_udp(void)
{
    struct sockaddr_in addresses[2];
    int ends[2];
    for (int i = 0; i < 2; i++) {
        addresses[i] =
            (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
        ends[i] = socket(AF_INET, SOCK_DGRAM, 0);
        ck_assert(bind(ends[i], &addresses[i], sizeof *addresses) == 0 &&
                  getsockname(ends[i], &addresses[i], &(socklen_t){sizeof *addresses}) == 0);
    }
    for (int i = 0; i < 2; i++)
        ck_assert_int_eq(connect(ends[i], &addresses[!i], sizeof *addresses), 0);
    reader = ends[0];
    writer = ends[1];
}

/* The writer is now connected to itself, and so refuses the reader's datagram. */
static void be_refused(void *unused)
{
    (void)unused;
    struct sockaddr_in own;
    getsockname(writer, &own, &(socklen_t){sizeof own});
    if (connect(writer, &own, sizeof own) == 0 && send(reader, "", 1, 0) == 1)
        poll(&(struct pollfd){.fd = reader}, 1, 1);
}

static void refuse_and_stop(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info, (void)context;
    signals_set_mask(SIGNALS_ALL, NULL);
    be_refused(NULL);
    stop_signal_send(getpid(), gettid());
}

enum moment { BEFORE_THE_STOP, DURING_THE_STOP, AFTER_THE_STOP, MOMENTS };

START_TEST(a_batch_leaves_a_real_error_for_the_next_call)
{
    struct caller caller = {.name = "recvmmsg", .call = by_recvmmsg};
    enum moment moment = _i / 2;
    int error = 0;
    open_udp();
    caller_start(&caller);
    stop_signal_install();
    ck_assert_int_eq(write(writer, sent, 10), 10);
    for (int queued = 1; queued; caller_await_sleep(&caller))
        ioctl(reader, FIONREAD, &queued);
    if (moment == BEFORE_THE_STOP) {
        /* Unwatched, this handler leaves the call as if the error had ended it. */
        signals_action(
            SIGUSR2,
            &(struct signal_action){refuse_and_stop, SIGNALS_HAS_RESTORER, signals_return, 0},
            NULL);
        pthread_kill(caller.thread, SIGUSR2);
    } else {
        stop_once(moment == DURING_THE_STOP ? be_refused : NULL, NULL);
        caller_await_sleep(&caller);
    }
    if (moment == AFTER_THE_STOP)
        be_refused(NULL);
    caller.expected = 1;
    caller_check(&caller);
    if (_i % 2)
        getsockopt(reader, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    else if (recv(reader, received, 1, MSG_DONTWAIT) < 0)
        error = errno;
    ck_assert_int_eq(error, ECONNREFUSED);
    ck_assert(recv(reader, received, 1, MSG_DONTWAIT) == -1 && errno == EAGAIN);
}

START_TEST(a_directory_is_listed_whole)
{
    for (int i = 0; i < 500; i++)
        ck_assert_int_ge(dup(STDIN_FILENO), 0);
    int directory = open("/proc/self/fd", O_RDONLY);
    long whole = getdents64(directory, received, BYTES), short_count = 0;
    stop_constantly();
    for (int i = 0; i < 200; i++)
        short_count +=
            lseek(directory, 0, SEEK_SET) != 0 || getdents64(directory, received, BYTES) < whole;
    ck_assert_int_eq(short_count, 0);
}

static long count_short_fills(void)
{
    int zero = open("/dev/zero", O_RDONLY), noise = open("/dev/urandom", O_RDONLY | O_NONBLOCK);
    long short_count = 0;
    for (int i = 0; i < 20; i++) {
        short_count += getrandom(received, BYTES, 0) != BYTES;
        short_count += read(zero, received, BYTES) != BYTES;
        short_count += pread(noise, received, BYTES, 0) != BYTES;
        short_count += preadv(noise, PARTS(received), 4, 0) != BYTES;
        short_count += preadv2(noise, PARTS(received), 4, -1, RWF_HIPRI) != BYTES;
    }
    return short_count;
}

static long count_long_reads(void)
{
    long wrong_count = 0;
    for (int i = 0; i < 20000; i++)
        wrong_count += write(writer, sent, 7) != 7 || read(reader, received, BYTES) != 7;
    return wrong_count;
}

START_TEST(calls_that_do_not_sleep_keep_their_counts)
{
    open_channel(_i);
    stop_constantly();
    ck_assert_int_eq(count_short_fills() + count_long_reads(), 0);
}

static void ignore(int number)
{
    (void)number;
}

START_TEST(the_programs_signal_still_shortens_a_write)
{
    struct caller caller = {.name = "write", .call = by_write};
    open_channel(PIPE);
    caller.expected = fcntl(writer, F_GETPIPE_SZ);
    signal(SIGUSR1, ignore);
    caller_start(&caller);
    stop_once(NULL, NULL);
    pthread_kill(caller.thread, SIGUSR1);
    caller_check(&caller);
}

START_TEST(a_send_that_made_progress_raises_no_sigpipe)
{
    struct caller caller = {.name = "write", .call = by_write};
    int queued = 0;
    open_channel(LOCAL);
    caller_start(&caller);
    stop_once(NULL, NULL);
    caller_await_sleep(&caller);
    ioctl(reader, FIONREAD, &queued);
    caller.expected = queued;
    shutdown(reader, SHUT_RD);
    caller_check(&caller);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_blocking_send_is_whole, 0, GENC_COUNT(sends));
    tcase_add_loop_test(tests, waiting_for_all_gets_all, 0, 2 * GENC_COUNT(receives));
    tcase_add_test(tests, a_reset_is_left_for_the_next_call);
    tcase_add_loop_test(tests, a_terminal_read_waits_for_its_minimum, 0, 2);
    tcase_add_test(tests, a_terminals_master_has_no_time_out);
    tcase_add_test(tests, a_peek_waits_for_all);
    tcase_add_test(tests, a_descriptor_arrives_and_ends_the_message);
    tcase_add_test(tests, data_does_not_start_a_time_out_again);
    tcase_add_loop_test(tests, a_batch_leaves_a_real_error_for_the_next_call, 0, 2 * MOMENTS);
    tcase_add_test(tests, a_directory_is_listed_whole);
    tcase_add_test(tests, a_batch_of_messages_is_whole_and_leaves_no_error);
    tcase_add_loop_test(tests, calls_that_do_not_sleep_keep_their_counts, PIPE, TERMINAL);
    tcase_add_test(tests, the_programs_signal_still_shortens_a_write);
    tcase_add_test(tests, a_send_that_made_progress_raises_no_sigpipe);
}
