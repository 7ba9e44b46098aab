#include "gc/observe/report/reporter.h"

#include "base/options.h"
#include "base/raw_clone.h"
#include "base/sys.h"
#include "base/text.h"
#include "gc/heap/heap.h"
#include "gc/observe/record/calltree.h"
#include "gc/observe/report/deliver.h"
#include "scan/modules/modules.h"
#include "scan/os/signals.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    HELD_FD_NUMBER_LIMIT = 1024,
    HELD_FD_BELOW_LIMIT = 16,
    CHILD_STACK_BYTES = 16 * KIB,
    FAILED = 127
};

static char library_directory[OPTION_PATH_BYTES];
static long first_stderr = -1;
static struct stat stderr_identity;

struct job {
    const struct list *file;
    const char *arguments[8];
    struct list environment;
};

static void find_library(void)
{
    heap_lock(&calltree.lock);
    uint32_t own = modules_find((uintptr_t)reporter_init);
    const char *path = own == SNAPSHOT_NONE ? "" : modules_get(own)->path;
    const char *name = strrchr(path, '/');
    text_format(library_directory, sizeof library_directory, "%.*s", name ? (int)(name - path) : 0,
                path);
    heap_unlock(&calltree.lock);
}

void reporter_init(void)
{
    find_library();
    struct rlimit limit = {0};
    sys_call(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
    size_t end = GENC_MIN(limit.rlim_cur, (rlim_t)HELD_FD_NUMBER_LIMIT);
    if (strcmp(options.leaks, "stderr") == 0 && end > 2 * (size_t)HELD_FD_BELOW_LIMIT &&
        sys_call(SYS_fstat, STDERR_FILENO, &stderr_identity) == 0)
        first_stderr =
            sys_call(SYS_fcntl, STDERR_FILENO, F_DUPFD_CLOEXEC, end - HELD_FD_BELOW_LIMIT);
}

/* The program may have closed the copy, and opened something else under its number. */
int reporter_error_descriptor(void)
{
    struct stat now = {0};
    bool is_kept = first_stderr >= 0 && sys_call(SYS_fstat, first_stderr, &now) == 0 &&
                   now.st_dev == stderr_identity.st_dev && now.st_ino == stderr_identity.st_ino;
    return is_kept ? (int)first_stderr : STDERR_FILENO;
}

/* Runs `work` in a process that shares this one's memory, and returns its exit status. */
static int run_child(int (*work)(void *), struct job *job)
{
    char *stack = own_map(CHILD_STACK_BYTES);
    struct raw_clone child;
    bool started =
        stack && raw_clone_start(&child, RAW_CLONE_PROCESS, stack + CHILD_STACK_BYTES, work, job);
    int status = started ? raw_clone_join(&child) : -1;
    own_unmap(stack, CHILD_STACK_BYTES);
    return status < 0 ? FAILED : status;
}

static int run_command(void *argument)
{
    static const char *const places[] = {"", "../bin/", "../../bin/"};
    const struct job *job = argument;
    char path[sizeof library_directory + 32];
    for (size_t i = 0; i < GENC_COUNT(places); i++) {
        text_format(path, sizeof path, "%s/%sgenc", library_directory, places[i]);
        sys_call(SYS_execve, path, job->arguments, job->environment.buffer.data);
    }
    return FAILED;
}

/* An exec makes a child signal its parent when it ends. So this one, which never execs, stands
 * between the program and the command. Its descriptors and signal actions are copies. */
static int supervise(void *argument)
{
    struct job *job = argument;
    signals_action(SIGCHLD, &(struct signal_action){0}, NULL);
    int error = reporter_error_descriptor();
    sys_call(SYS_dup2, error, STDERR_FILENO);
    sys_call(SYS_dup2, error, STDOUT_FILENO);
    sys_call(SYS_close, STDIN_FILENO);
    sys_call(SYS_close_range, STDERR_FILENO + 1, ~0U, 0);
    if (sys_call(SYS_memfd_create, "genc", 0) != STDIN_FILENO ||
        deliver_write(STDIN_FILENO, job->file) != 0)
        return FAILED;
    sys_call(SYS_lseek, STDIN_FILENO, 0, SEEK_SET);
    return run_child(run_command, job);
}

bool reporter_run(const struct list *file)
{
    char destination[OPTION_PATH_BYTES + 32];
    char suppressions[sizeof destination];
    if (!library_directory[0] && !heap_lock_depth)
        find_library(); /* The option was set from code. */
    options_expand_path(options.leaks, destination, sizeof destination);
    options_expand_path(options.suppressions, suppressions, sizeof suppressions);
    struct job job = {file,
                      {"genc", "report", "--at-exit", destination,
                       suppressions[0] ? "--suppressions" : NULL, suppressions},
                      {.bytes = 0}};
    for (char **setting = environ; setting && *setting; setting++)
        if (!text_after(*setting, "GENC_") && !text_after(*setting, "LD_PRELOAD="))
            LIST_ADD(&job.environment, *setting);
    const char *end = NULL;
    bool rendered = LIST_ADD(&job.environment, end) && run_child(supervise, &job) == 0;
    list_release(&job.environment);
    return rendered;
}
