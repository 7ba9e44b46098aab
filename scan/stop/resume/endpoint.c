#include "scan/stop/resume/endpoint.h"

#include "base/sys.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <termios.h>

#define DEVICE(major, minor) ((dev_t)(major) << 8 | (minor))

/* /dev/zero to /dev/urandom, /dev/hwrng, and the master side of a pseudo-terminal. */
#define ZERO_DEVICE DEVICE(1, 5)
#define URANDOM_DEVICE DEVICE(1, 9)
#define HWRNG_DEVICE DEVICE(10, 183)
#define MASTER_DEVICE DEVICE(5, 2)

int endpoint_option(long descriptor, int option)
{
    int value = -1;
    sys_call(SYS_getsockopt, descriptor, SOL_SOCKET, option, &value, &(socklen_t){sizeof value});
    return value;
}

static void describe_device(struct endpoint *endpoint, dev_t device)
{
    struct termios settings = {0};
    if ((device >= ZERO_DEVICE && device <= URANDOM_DEVICE) || device == HWRNG_DEVICE)
        endpoint->kind = ENDPOINT_GENERATOR;
    else if (sys_call(SYS_ioctl, endpoint->descriptor, TCGETS, &settings) == 0)
        endpoint->kind = ENDPOINT_TERMINAL;
    /* A master reports the settings of the other side, which do not apply to it. */
    if (endpoint->sends || settings.c_lflag & ICANON || device == MASTER_DEVICE)
        return;
    endpoint->least_bytes = settings.c_cc[VMIN];
    endpoint->timeout_ns = settings.c_cc[VTIME] * (NS_PER_S / 10);
    endpoint->renews_timeout = settings.c_cc[VMIN] > 0;
}

static void describe_socket(struct endpoint *endpoint)
{
    int descriptor = endpoint->descriptor;
    struct timeval timeout = {0};
    sys_call(SYS_getsockopt, descriptor, SOL_SOCKET, endpoint->sends ? SO_SNDTIMEO : SO_RCVTIMEO,
             &timeout, &(socklen_t){sizeof timeout});
    bool is_stream = endpoint_option(descriptor, SO_TYPE) == SOCK_STREAM;
    endpoint->kind = is_stream ? ENDPOINT_STREAM : ENDPOINT_DATAGRAMS;
    endpoint->timeout_ns = sys_span_ns(timeout.tv_sec, timeout.tv_usec * (long)NS_PER_US);
    endpoint->is_local = endpoint_option(descriptor, SO_DOMAIN) == AF_UNIX;
    endpoint->renews_timeout = !is_stream || (endpoint->is_local && endpoint->sends);
    if (is_stream && !endpoint->sends)
        endpoint->least_bytes = (size_t)GENC_MAX(endpoint_option(descriptor, SO_RCVLOWAT), 0);
}

static struct stat status_of(long descriptor)
{
    struct stat status = {0};
    sys_call(SYS_newfstatat, descriptor, "", &status, AT_EMPTY_PATH);
    return status;
}

void endpoint_describe(struct endpoint *endpoint, long descriptor, bool sends)
{
    struct stat status = status_of(descriptor);
    *endpoint = (struct endpoint){.descriptor = (int)descriptor, .sends = sends};
    if (S_ISCHR(status.st_mode))
        describe_device(endpoint, status.st_rdev);
    else if (S_ISSOCK(status.st_mode))
        describe_socket(endpoint);
    else if (S_ISFIFO(status.st_mode))
        endpoint->kind = ENDPOINT_PIPE;
    endpoint->blocks = S_ISREG(status.st_mode) || endpoint->kind == ENDPOINT_GENERATOR ||
                       !(sys_call(SYS_fcntl, descriptor, F_GETFL) & O_NONBLOCK);
}

bool endpoint_is_timed_terminal(long descriptor)
{
    struct stat status = status_of(descriptor);
    struct endpoint endpoint = {.descriptor = (int)descriptor};
    if (S_ISCHR(status.st_mode))
        describe_device(&endpoint, status.st_rdev);
    return endpoint.timeout_ns && !endpoint.least_bytes;
}
