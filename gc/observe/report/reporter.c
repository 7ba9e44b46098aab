#include "gc/observe/report/reporter.h"

#include "base/options.h"
#include "base/own.h"
#include "base/raw_clone.h"
#include "base/sys.h"
#include "base/text.h"
#include "gc/heap/heap.h"
#include "gc/observe/record/calltree.h"
#include "gc/observe/report/deliver.h"
#include "gc/observe/report/side_fd.h"
#include "scan/modules/modules.h"
#include "scan/os/signals.h"

#include <fcntl.h>
#include <unistd.h>

enum { CHILD_STACK_BYTES = 16 * KIB, FAILED = 127 };

static char library_directory[OPTION_PATH_BYTES];
static struct side_fd first_stderr;

struct job {
    const struct byte_array *file;
    const char *arguments[8];
    struct ARRAY(const char *) environment;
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
    if (strcmp(options.leaks, "stderr") == 0)
        side_fd_copy(&first_stderr, STDERR_FILENO);
}

int reporter_error_descriptor(void)
{
    int copy = side_fd_get(&first_stderr);
    return copy < 0 ? STDERR_FILENO : copy;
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
        sys_call(SYS_execve, path, job->arguments, job->environment.items);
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
        deliver_write(STDIN_FILENO, job->file->items, job->file->count) != 0)
        return FAILED;
    sys_call(SYS_lseek, STDIN_FILENO, 0, SEEK_SET);
    return run_child(run_command, job);
}

bool reporter_run(const struct byte_array *file)
{
    char destination[OPTION_PATH_BYTES + 32];
    char suppressions[sizeof destination];
    if (!library_directory[0] && !heap_lock_depth)
        find_library(); /* The option was set from code. */
    options_expand_path(options.leaks, destination, sizeof destination);
    options_expand_path(options.suppressions, suppressions, sizeof suppressions);
    struct job job = {.file = file,
                      .arguments = {"genc", "report", "--at-exit", destination,
                                    suppressions[0] ? "--suppressions" : NULL, suppressions}};
    for (char **setting = environ; setting && *setting; setting++)
        if (!text_after(*setting, "GENC_") && !text_after(*setting, "LD_PRELOAD="))
            ARRAY_PUSH(&job.environment, *setting);
    bool rendered = ARRAY_PUSH(&job.environment, NULL) && run_child(supervise, &job) == 0;
    ARRAY_RELEASE(&job.environment);
    return rendered;
}
