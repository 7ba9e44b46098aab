#include "scan/os/alone.h"

#include "base/sys.h"

#include <fcntl.h>
#include <sys/single_threaded.h>
#include <sys/stat.h>

static bool is_certain;

long alone_count_threads(void)
{
    struct stat status = {0};
    long result = sys_call(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &status, 0);
    return result < 0 ? result : (long)status.st_nlink - 2;
}

bool alone_has_threads(void)
{
    long count = alone_count_threads();
    return count < 0 ? !__libc_single_threaded : count > 1;
}

bool alone_is_certain(void)
{
    return GENC_LOAD(is_certain) || alone_count_threads() == 1;
}

void alone_set_certain(bool certain)
{
    GENC_STORE(is_certain, certain);
}
