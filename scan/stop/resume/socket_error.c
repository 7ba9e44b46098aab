#include "scan/stop/resume/socket_error.h"

#include "base/sys.h"

#include <fcntl.h>
#include <sys/stat.h>

/* The kernel's own code for an interrupted call. Real errors are lower. */
enum { RESTART_ERROR = 512 };

uint64_t socket_errors[SOCKET_ERROR_PLACES];

/* A multiple of RESTART_ERROR that tells the socket from a later one with its number; or 0. */
static uint64_t identity_of(int descriptor)
{
    struct stat status = {0};
    sys_call(SYS_newfstatat, descriptor, "", &status, AT_EMPTY_PATH);
    return S_ISSOCK(status.st_mode) ? status.st_ino * RESTART_ERROR : 0;
}

bool socket_error_hold(int descriptor, int error)
{
    if (error <= 0 || error == EINTR || error == EAGAIN || error >= RESTART_ERROR)
        return false;
    uint64_t identity = identity_of(descriptor);
    if (identity)
        GENC_STORE(socket_errors[(unsigned)descriptor % SOCKET_ERROR_PLACES],
                   identity + (unsigned)error);
    return true;
}

int socket_error_take_slowly(int descriptor)
{
    uint64_t *place = &socket_errors[(unsigned)descriptor % SOCKET_ERROR_PLACES];
    uint64_t held = GENC_LOAD(*place), error = held % RESTART_ERROR;
    bool is_taken =
        held - error == identity_of(descriptor) &&
        __atomic_compare_exchange_n(place, &held, 0, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return is_taken ? (int)error : 0;
}
