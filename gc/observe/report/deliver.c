#include "gc/observe/report/deliver.h"

#include "base/options.h"
#include "base/sys.h"
#include "base/text.h"
#include "format/request.h"
#include "scan/os/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

struct delivery {
    const struct list *file;
    const char *directory, *name;
    uint64_t token;
    long result;
};

long deliver_write(long descriptor, const struct list *file)
{
    /* Writing past the limit would raise SIGXFSZ. */
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    sys_call(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
    if (file->bytes > limit.rlim_cur)
        return -EFBIG;
    for (size_t done = 0; done < file->bytes;) {
        long count =
            sys_call(SYS_write, descriptor, LIST_ITEMS(file, char) + done, file->bytes - done);
        if (count <= 0)
            return count ? count : -EIO;
        done += (size_t)count;
    }
    return 0;
}

/* O_EXCL refuses a link that is already there, and a rename replaces one. */
static void save(void *argument)
{
    struct delivery *delivery = argument;
    char path[2 * OPTION_PATH_BYTES];
    char temporary[sizeof path];
    text_format(path, sizeof path, "%s/%s", delivery->directory, delivery->name);
    text_format(temporary, sizeof temporary, "%s.%lx", path, sys_now_ns());
    sys_call(SYS_mkdirat, AT_FDCWD, delivery->directory, 0700);
    long descriptor =
        sys_call(SYS_openat, AT_FDCWD, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    delivery->result = descriptor;
    if (descriptor < 0)
        return;
    sys_call(SYS_fchmod, descriptor, 0600); /* whatever the umask */
    long result = deliver_write(descriptor, delivery->file);
    long closed = sys_call(SYS_close, descriptor);
    result = result ? result : closed;
    result = result ? result : sys_call(SYS_renameat, AT_FDCWD, temporary, AT_FDCWD, path);
    if (result)
        sys_call(SYS_unlinkat, AT_FDCWD, temporary, 0);
    delivery->result = result;
}

long deliver_to_directory(const char *directory, const char *name, const struct list *file)
{
    struct delivery delivery = {file, directory, name, .result = -EMFILE};
    descriptor_aside(save, &delivery);
    return delivery.result;
}

static bool connect_to_owner(long connection, uint64_t token)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = text_format(address.sun_path + 1, sizeof address.sun_path - 1,
                                REQUEST_SOCKET_FORMAT, token);
    struct ucred peer = {.uid = (uid_t)-1};
    socklen_t peer_bytes = sizeof peer;
    return sys_call(SYS_connect, connection, &address,
                    offsetof(struct sockaddr_un, sun_path) + 1 + length) == 0 &&
           sys_call(SYS_getsockopt, connection, SOL_SOCKET, SO_PEERCRED, &peer, &peer_bytes) == 0 &&
           (peer.uid == 0 || peer.uid == sys_call(SYS_geteuid));
}

static void send_all(long connection, const struct list *file)
{
    uint64_t deadline_ns = sys_now_ns() + REQUEST_PATIENCE_MS * NS_PER_MS;
    for (size_t done = 0; done < file->bytes;) {
        long count = sys_call(SYS_sendto, connection, LIST_ITEMS(file, char) + done,
                              file->bytes - done, MSG_NOSIGNAL);
        uint64_t now_ns = sys_now_ns();
        if (count > 0)
            done += (size_t)count;
        else if (count != -EAGAIN || now_ns >= deadline_ns)
            return;
        else
            sys_call(SYS_poll, (&(struct pollfd){(int)connection, POLLOUT, 0}), 1,
                     1 + (deadline_ns - now_ns) / NS_PER_MS);
    }
}

static void answer(void *argument)
{
    const struct delivery *delivery = argument;
    long connection = sys_call(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (connection < 0)
        return;
    if (connect_to_owner(connection, delivery->token))
        send_all(connection, delivery->file);
    sys_call(SYS_close, connection);
}

void deliver_to_command(uint64_t token, const struct list *file)
{
    descriptor_aside(answer, &(struct delivery){.file = file, .token = token});
}
