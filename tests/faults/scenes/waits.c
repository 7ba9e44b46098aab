/* Calls that stops cut short, and that genc must look into before it can finish them. */
#include "tests/faults/scenes/scene.h"

#include <poll.h>
#include <sys/socket.h>
#include <termios.h>

enum { PAUSE_MS = 5, PIPE_BYTES = 1 << 18, STOPS = 3 };

static int terminal, pipe_ends[2], quiet_ends[2], socket_ends[2], batch_ends[2], reset_ends[2];

static void *read_terminal(void *unused)
{
    char byte;
    while (read(terminal, &byte, 1) != 1) {
    }
    return unused;
}

static void *await_hang_up(void *unused)
{
    while (ppoll(&(struct pollfd){.fd = quiet_ends[0]}, 1, &(struct timespec){.tv_sec = 60},
                 NULL) != 1) {
    }
    return unused;
}

static void *splice_all(void *unused)
{
    for (ssize_t left = PIPE_BYTES; left > 0;) {
        ssize_t count = splice(pipe_ends[0], NULL, socket_ends[1], NULL, (size_t)2 * PIPE_BYTES, 0);
        EXPECT(count > 0 || errno == EINTR);
        left -= count > 0 ? count : 0;
    }
    close(socket_ends[1]);
    return unused;
}

/* Each has had some data when the stops come. After a fault, either may end early. */
static void *receive_batch(void *unused)
{
    struct mmsghdr messages[2] = {0};
    EXPECT(recvmmsg(batch_ends[0], messages, COUNT(messages), 0, NULL) > 0);
    return unused;
}

static void *receive_until_reset(void *unused)
{
    char bytes[2];
    EXPECT(recv(reset_ends[0], bytes, sizeof bytes, MSG_WAITALL) == 1);
    return unused;
}

static void *collect_often(void *unused)
{
    for (int i = 0; i < STOPS; i++) {
        sleep_until(now_ms() + PAUSE_MS);
        genc_collect();
    }
    return unused;
}

static int open_terminal(void)
{
    int master = posix_openpt(O_RDWR | O_NOCTTY);
    EXPECT(master >= 0 && unlockpt(master) == 0);
    terminal = open(ptsname(master), O_RDWR | O_NOCTTY);
    struct termios settings;
    EXPECT(tcgetattr(terminal, &settings) == 0);
    cfmakeraw(&settings);
    settings.c_cc[VMIN] = 0;
    settings.c_cc[VTIME] = UINT8_MAX;
    EXPECT(tcsetattr(terminal, TCSANOW, &settings) == 0);
    return master;
}

int main(void)
{
    static char buffer[PIPE_BYTES];
    int master = open_terminal();
    EXPECT(pipe(pipe_ends) == 0 && fcntl(pipe_ends[1], F_SETPIPE_SZ, PIPE_BYTES) > 0);
    EXPECT(write(pipe_ends[1], buffer, PIPE_BYTES) == PIPE_BYTES);
    EXPECT(pipe(quiet_ends) == 0);
    EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, socket_ends) == 0);
    EXPECT(setsockopt(socket_ends[1], SOL_SOCKET, SO_SNDBUF, &(int){1}, sizeof(int)) == 0);
    EXPECT(socketpair(AF_UNIX, SOCK_DGRAM, 0, batch_ends) == 0 &&
           write(batch_ends[1], "x", 1) == 1);
    EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, reset_ends) == 0);
    EXPECT(write(reset_ends[0], "x", 1) == 1 && write(reset_ends[1], "x", 1) == 1);
    pthread_t threads[] = {start_or_end(read_terminal, NULL), start_or_end(await_hang_up, NULL),
                           start_or_end(splice_all, NULL), start_or_end(receive_batch, NULL),
                           start_or_end(receive_until_reset, NULL)};
    poll(&(struct pollfd){.fd = socket_ends[0], .events = POLLIN}, 1, -1);
    join(start_or_end(collect_often, NULL));
    size_t received = 0;
    for (ssize_t count; (count = read(socket_ends[0], buffer, sizeof buffer)) > 0;)
        received += (size_t)count;
    EXPECT(received == PIPE_BYTES && write(master, "x", 1) == 1 && close(quiet_ends[1]) == 0);
    EXPECT(write(batch_ends[1], "x", 1) == 1 && close(reset_ends[1]) == 0);
    for (int i = 0; i < COUNT(threads); i++)
        join(threads[i]);
    return verdict_within(0);
}
