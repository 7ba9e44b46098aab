/* The file is opened for each line, so that it can be rotated and no descriptor shows. A process
 * that may lose the means to open it holds it in reserve, and its forks inherit that. */
#include "gc/collect/log/logfile.h"

#include "base/options.h"
#include "base/sys.h"
#include "base/text.h"
#include "gc/heap/heap.h"
#include "scan/os/alone.h"
#include "scan/os/descriptor.h"
#include "scan/os/file.h"
#include "scan/os/held_fd.h"
#include "scan/os/seccomp.h"
#include "scan/stop/world.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PATH_BYTES = OPTION_PATH_BYTES + 32 };

struct line {
    const char *text;
    size_t length;
    long opened; /* what open returned */
};

/* Written inside world_enter. */
static struct {
    bool was_held;
    bool is_new;        /* made only to be held */
    long pid;           /* of the last process that tried */
    struct stat folder; /* where the file was */
} reserve;

static bool goes_to_file(void)
{
    return options.log[0] && strcmp(options.log, "stderr") != 0;
}

static long open_file(const char *pattern, int flags)
{
    char path[PATH_BYTES];
    options_expand_path(pattern, path, sizeof path);
    return sys_call(SYS_openat, AT_FDCWD, path,
                    flags | O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK,
                    0600);
}

/* All zero on failure. */
static struct stat find_folder(void)
{
    char path[PATH_BYTES];
    options_expand_path(options.log, path, sizeof path);
    char *slash = strrchr(path, '/');
    if (slash)
        slash[1] = '\0';
    struct stat folder = {0};
    sys_call(SYS_newfstatat, AT_FDCWD, slash ? path : ".", &folder, 0);
    return folder;
}

/* Under a new root or new mounts, the path may name a file of the program's. */
static bool path_holds_good(void)
{
    if (!reserve.was_held)
        return true;
    struct stat folder = find_folder();
    return folder.st_dev == reserve.folder.st_dev && folder.st_ino == reserve.folder.st_ino;
}

/* Takes back the signal that a failed write raises, which world_enter has blocked. */
static void put(long descriptor, const struct line *line)
{
    signal_mask pending = 0;
    sys_call(SYS_rt_sigpending, &pending, sizeof pending);
    long result = sys_call(SYS_write, descriptor, line->text, line->length);
    signal_mask raised = SIGNALS_ONE(result == -EPIPE ? SIGPIPE : SIGXFSZ);
    if ((result == -EPIPE || result == -EFBIG) && !(pending & raised))
        sys_call(SYS_rt_sigtimedwait, &raised, NULL, &(struct timespec){0}, sizeof raised);
}

/* Runs `work`, which uses held_fd_log, where the program cannot replace that descriptor. */
static void run_on_reserve(void (*work)(void *), void *argument)
{
    bool ran =
        world_is_entered_here() && alone_has_threads() && descriptor_with_copy(work, argument);
    if (!ran && !world_run_alone(work, argument) && held_fd_log_is_beyond_limit())
        work(argument);
}

/* Holding a pipe or a terminal would keep its other end waiting. */
static long open_regular(const char *pattern)
{
    long descriptor = open_file(pattern, O_EXCL);
    reserve.is_new = descriptor >= 0;
    if (descriptor == -EEXIST)
        descriptor = open_file(pattern, 0);
    struct stat file = {0};
    if (descriptor < 0 || (sys_call(SYS_fstat, descriptor, &file) == 0 && S_ISREG(file.st_mode)))
        return descriptor;
    sys_call(SYS_close, descriptor);
    return -EINVAL;
}

static void open_reserve(void *unused)
{
    (void)unused;
    bool is_held = held_fd_open_log(open_regular, options.log);
    if (is_held)
        reserve.folder = find_folder();
    reserve.was_held |= is_held;
    reserve.is_new &= is_held;
}

/* A fork tries again, since %p gives it a file of its own. */
static void hold(void)
{
    long pid = sys_call(SYS_getpid);
    bool is_lost = reserve.was_held && held_fd_log() < 0;
    if ((reserve.pid == pid && !is_lost) || !path_holds_good())
        return;
    reserve.pid = pid;
    reserve.is_new = false;
    world_run_alone(open_reserve, NULL);
}

static void hand_over(void *user)
{
    long descriptor = held_fd_log();
    struct stat file = {0};
    if (sys_call(SYS_fstat, descriptor, &file) == 0 && !file.st_size)
        sys_call(SYS_fchown, descriptor, *(uid_t *)user, -1);
    reserve.is_new = false;
}

static bool could_create(uid_t user)
{
    struct stat folder = find_folder();
    return folder.st_uid == user || folder.st_mode & S_IWOTH ||
           (folder.st_mode & S_IWGRP && folder.st_gid == sys_call(SYS_getegid));
}

static bool is_missing(void)
{
    char path[PATH_BYTES];
    options_expand_path(options.log, path, sizeof path);
    return sys_call(SYS_newfstatat, AT_FDCWD, path, &(struct stat){0}, 0) == -ENOENT;
}

/* A file that the new user would have made with its first line must be that user's, or else a
 * program that it starts could not open it. */
static void hold_for(void *argument)
{
    uid_t user = *(uid_t *)argument;
    bool is_theirs = user && user != LOGFILE_SAME_USER && could_create(user);
    bool hands_over = is_theirs && seccomp_allows(SYS_fchown, 0);
    if (!is_theirs || hands_over || !is_missing())
        hold();
    if (hands_over && reserve.is_new)
        run_on_reserve(hand_over, &user);
}

void logfile_hold(uid_t user)
{
    heap_init(); /* for the options */
    if (goes_to_file())
        world_enter(hold_for, &user);
}

/* Otherwise a full table leaves no way to open the file. */
static bool has_helpers(void)
{
    return seccomp_allows(SYS_clone, 0);
}

static void open_placeholder(void *unused)
{
    (void)unused;
    held_fd_open_log(file_open, "/dev/null");
}

/* The file itself is not made yet, for the sake of a later user. */
static void reserve_number(void *unused)
{
    if (!has_helpers())
        world_run_alone(open_placeholder, unused);
}

void logfile_init(void)
{
    if (goes_to_file())
        world_enter(reserve_number, NULL);
}

static GENC_COLD void complain(long failure)
{
    static bool has_complained;
    if (has_complained)
        return;
    has_complained = true;
    char path[PATH_BYTES];
    options_expand_path(options.log, path, sizeof path);
    text_print(STDERR_FILENO, "genc: cannot open GENC_LOG=%s: %s\n", path,
               strerrordesc_np((int)-failure));
}

static void append_by_path(void *argument)
{
    struct line *line = argument;
    line->opened = open_file(options.log, 0);
    if (line->opened < 0)
        return;
    put(line->opened, line);
    sys_call(SYS_close, line->opened);
}

static void append_to_reserve(void *line)
{
    long descriptor = held_fd_log();
    if (descriptor >= 0)
        put(descriptor, line);
}

static void deliver(void *argument)
{
    struct line *line = argument;
    if (!goes_to_file()) {
        put(STDERR_FILENO, line);
        return;
    }
    bool is_entered = world_is_entered_here();
    if (path_holds_good() && !(is_entered && descriptor_aside(append_by_path, line)))
        world_run_alone(append_by_path, line);
    if (line->opened == -EMFILE && is_entered)
        hold();
    if (line->opened < 0 && reserve.was_held)
        run_on_reserve(append_to_reserve, line);
    else if (line->opened < 0 && line->opened != -EBUSY)
        complain(line->opened);
}

void logfile_write(const char *text, size_t length)
{
    struct line line = {text, length, -EBUSY};
    if (world_is_entered_here() || world_enter(deliver, &line))
        deliver(&line);
}
