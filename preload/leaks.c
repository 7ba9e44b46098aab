/* Leak checks as the program meets them: on request, and on the ways out that skip exit handlers.
 */
#include "base/sys.h"
#include "gc/observe/leak_check.h"
#include "gc/observe/record/ignore.h"
#include "gc/observe/report/publish.h"
#include "gc/observe/triggers.h"
#include "genc.h"
#include "preload/next.h"

#include <stdlib.h>
#include <unistd.h>

long genc_leaks_check(void)
{
    struct occasion request = {.cause = SNAPSHOT_FROM_API};
    leak_check_run(&request);
    if (!request.error)
        return (long)request.lost_blocks;
    errno = request.error;
    return -1;
}

int genc_leaks_ignore(const void *pointer)
{
    return ignore_add(pointer) ? 0 : -1;
}

GENC_EXPORT void _exit(int status)
{
    triggers_at_exit();
    NEXT(_exit)(status);
    __builtin_unreachable();
}

GENC_EXPORT void _Exit(int status)
{
    _exit(status);
}

/* The parent ends inside libc, unless the fork fails. */
GENC_EXPORT int daemon(int nochdir, int noclose)
{
    triggers_at_exit();
    int result = NEXT(daemon)(nochdir, noclose);
    publish_go_on();
    return result;
}
