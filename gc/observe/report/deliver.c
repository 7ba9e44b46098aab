#include "gc/observe/report/deliver.h"

#include "base/range.h"
#include "base/sys.h"
#include "base/text.h"
#include "format/request.h"
#include "scan/os/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

/* Other processes may append to the file between the test of its size and the write. */
#define APPENDED_MEANWHILE_BYTES (64 * KIB)

struct exchange {
    uint64_t token;
    char *data;
    size_t bytes;
    bool is_fetch;
};

long deliver_write(long descriptor, const void *data, size_t bytes)
{
    /* Writing past the limit would raise SIGXFSZ. */
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    sys_call(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
    if (limit.rlim_cur != RLIM_INFINITY) {
        long size = sys_call(SYS_lseek, descriptor, 0, SEEK_END);
        if (size < 0 || bytes + (size ? size + APPENDED_MEANWHILE_BYTES : 0) > limit.rlim_cur)
            return -EFBIG;
    }
    for (size_t done = 0; done < bytes;) {
        long count = sys_call(SYS_write, descriptor, (const char *)data + done, bytes - done);
        if (count <= 0)
            return count ? count : -EIO;
        done += (size_t)count;
    }
    return 0;
}

/* A process that has changed its user is not dumpable, and may be able to change back. */
static bool connect_to_owner(long connection, const struct exchange *exchange)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = text_format(address.sun_path + 1, sizeof address.sun_path - 1,
                                REQUEST_SOCKET_FORMAT, exchange->token);
    struct ucred peer = {.uid = (uid_t)-1};
    socklen_t peer_bytes = sizeof peer;
    if (sys_call(SYS_connect, connection, &address,
                 offsetof(struct sockaddr_un, sun_path) + 1 + length) < 0 ||
        sys_call(SYS_getsockopt, connection, SOL_SOCKET, SO_PEERCRED, &peer, &peer_bytes) < 0)
        return false;
    return peer.uid == 0 || (peer.uid == sys_call(SYS_geteuid) &&
                             (!exchange->is_fetch || sys_call(SYS_prctl, PR_GET_DUMPABLE) == 1));
}

/* Returns how many bytes were moved. */
static size_t transfer(long connection, const struct exchange *exchange)
{
    uint64_t deadline_ns = sys_now_ns() + REQUEST_PATIENCE_MS * NS_PER_MS;
    struct pollfd ready = {(int)connection, exchange->is_fetch ? POLLIN : POLLOUT, 0};
    size_t done = 0;
    while (done < exchange->bytes) {
        char *rest = exchange->data + done;
        long count =
            exchange->is_fetch
                ? sys_call(SYS_read, connection, rest, exchange->bytes - done)
                : sys_call(SYS_sendto, connection, rest, exchange->bytes - done, MSG_NOSIGNAL);
        uint64_t now_ns = sys_now_ns();
        if (count > 0)
            done += (size_t)count;
        else if (count != -EAGAIN || now_ns >= deadline_ns)
            break;
        else
            sys_call(SYS_poll, &ready, 1, 1 + (deadline_ns - now_ns) / NS_PER_MS);
    }
    return done;
}

static void run_exchange(void *argument)
{
    const struct exchange *exchange = argument;
    long connection = sys_call(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (connection < 0)
        return;
    size_t done = connect_to_owner(connection, exchange) ? transfer(connection, exchange) : 0;
    if (exchange->is_fetch && (!done || exchange->data[done - 1]))
        exchange->data[0] = '\0'; /* A part of a setting may be another. */
    sys_call(SYS_close, connection);
}

void deliver_fetch(uint64_t token, char *setting, size_t capacity)
{
    *setting = '\0';
    descriptor_aside(run_exchange, &(struct exchange){token, setting, capacity, true});
}

void deliver_to_command(uint64_t token, const struct byte_array *file)
{
    descriptor_aside(run_exchange, &(struct exchange){token, file->items, file->count, false});
}
