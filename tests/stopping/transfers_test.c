/* Stops never shorten a transfer, lose or repeat its bytes, or make it wait for more. */
#include "tests/stopping/stops.h"

#include "base/range.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <pty.h>
#include <signal.h>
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

START_TEST(waiting_for_all_gets_all)
{
    struct caller caller = {
        .name = "recv", .call = _i & 1 ? by_recv : by_recvmsg, .expected = BYTES};
    open_channel(_i & 2 ? TCP : LOCAL);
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
    tcsetattr(writer, TCSANOW, &settings);
    caller_start(&caller);
    for (int i = 0; i < 3; i++)
        send_bytes(&caller, reader, 1);
    caller_check(&caller);
}

static long by_recvmmsg(void)
{
    struct mmsghdr messages[3];
    struct iovec buffer = {received, BYTES};
    for (size_t i = 0; i < GENC_COUNT(messages); i++)
        messages[i] = (struct mmsghdr){{.msg_iov = &buffer, .msg_iovlen = 1}, 0};
    long count = recvmmsg(reader, messages, GENC_COUNT(messages), 0, NULL);
    return count == 3 ? (long)messages[2].msg_len : -count;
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

static long count_short_fills(void)
{
    int zero = open("/dev/zero", O_RDONLY);
    long short_count = 0;
    for (int i = 0; i < 20; i++) {
        short_count += getrandom(received, BYTES, 0) != BYTES;
        short_count += read(zero, received, BYTES) != BYTES;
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
    tcase_add_loop_test(tests, waiting_for_all_gets_all, 0, 4);
    tcase_add_test(tests, a_reset_is_left_for_the_next_call);
    tcase_add_test(tests, a_terminal_read_waits_for_its_minimum);
    tcase_add_test(tests, a_batch_of_messages_is_whole_and_leaves_no_error);
    tcase_add_loop_test(tests, calls_that_do_not_sleep_keep_their_counts, PIPE, TERMINAL);
    tcase_add_test(tests, the_programs_signal_still_shortens_a_write);
    tcase_add_test(tests, a_send_that_made_progress_raises_no_sigpipe);
}
