/* The calls that start a program without passing through the wrappers of fork and exec. They are
 * logged, so that a child which genc does not get into is noticed. */
#include "base/options.h"
#include "base/sys.h"
#include "gc/observe/report/run.h"
#include "preload/next.h"

#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEFINE_SPAWN(name)                                                                         \
    GENC_EXPORT int name(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,  \
                         const posix_spawnattr_t *attributes, char *const arguments[],             \
                         char *const environment[])                                                \
    {                                                                                              \
        pid_t unwanted = 0, *child = pid ? pid : &unwanted;                                        \
        uint64_t time_ns = options.snapshot_dir[0] ? sys_clock_ns(CLOCK_REALTIME) : 0;             \
        int error = NEXT(name)(child, path, actions, attributes, arguments, environment);          \
        if (!error && time_ns)                                                                     \
            run_log_spawn(*child, time_ns, path, arguments);                                       \
        return error;                                                                              \
    }

DEFINE_SPAWN(posix_spawn)
DEFINE_SPAWN(posix_spawnp)

/* Its pid stays unknown, so a shell is logged only if it is sure not to be checked. */
static void log_shell(const char *command)
{
    if (!options.snapshot_dir[0] || !command)
        return;
    const char *preloaded = getenv("LD_PRELOAD");
    if (!preloaded || !strstr(preloaded, "libgenc") || !getenv("GENC_SNAPSHOT_DIR"))
        run_log_spawn(0, sys_clock_ns(CLOCK_REALTIME), "/bin/sh",
                      (char *[]){"sh", "-c", (char *)command, NULL});
}

GENC_EXPORT int system(const char *command)
{
    log_shell(command);
    return NEXT(system)(command);
}

GENC_EXPORT FILE *popen(const char *command, const char *modes)
{
    log_shell(command);
    return NEXT(popen)(command, modes);
}
