#include "gc/observe/report/side_fd.h"

#include "base/sys.h"
#include "base/text.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum { NUMBER_LIMIT = 1024, BELOW_LIMIT = 16 };

void side_fd_copy(struct side_fd *side, int descriptor)
{
    struct rlimit limit = {0};
    struct stat file = {0};
    sys_call(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
    size_t end = GENC_MIN(limit.rlim_cur, (rlim_t)NUMBER_LIMIT);
    if (end <= 2 * (size_t)BELOW_LIMIT || sys_call(SYS_fstat, descriptor, &file) < 0)
        return;
    long copy = sys_call(SYS_fcntl, descriptor, F_DUPFD_CLOEXEC, end - BELOW_LIMIT);
    if (copy >= 0)
        *side = (struct side_fd){(int)copy, file.st_dev, file.st_ino};
}

static bool is_at(const struct side_fd *side, int descriptor, const char *path)
{
    struct stat file = {0};
    return side->number && sys_call(SYS_newfstatat, descriptor, path, &file, AT_EMPTY_PATH) == 0 &&
           file.st_dev == side->device && file.st_ino == side->inode;
}

int side_fd_get(const struct side_fd *side)
{
    return is_at(side, side->number, "") ? side->number : -1;
}

size_t side_fd_path(const struct side_fd *side, char *path, size_t capacity)
{
    size_t length = text_format(path, capacity, "/proc/self/fd/%d", side->number);
    return is_at(side, AT_FDCWD, path) ? length : 0;
}

void side_fd_close(struct side_fd *side)
{
    if (side_fd_get(side) >= 0)
        sys_call(SYS_close, side->number);
}
