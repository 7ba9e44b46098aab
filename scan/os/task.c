#include "scan/os/task.h"

#include "base/text.h"
#include "scan/os/alone.h"
#include "scan/os/descriptor.h"
#include "scan/os/seccomp.h"

#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/stat.h>

/* PF_IO_WORKER and PF_USER_WORKER, in the ninth field of a task's stat file. */
enum { WORKER_FLAGS = 0x10 | 0x4000, FIELDS_FROM_NAME_TO_FLAGS = 7 };

enum { PATH_BYTES = 64 };

static struct byte_array text;
static struct int_array names;

static const char *path_of(int name, const char *file, char path[PATH_BYTES])
{
    text_format(path, PATH_BYTES, "/proc/self/task/%d/%s", name, file);
    return path;
}

static bool read_file(int name, const char *file)
{
    char path[PATH_BYTES];
    return descriptor_read(path_of(name, file, path), &text) > 0;
}

/* What follows `label` in the status file that was read last, or "". */
static const char *field(const char *label)
{
    const char *line = strstr(text.items, label);
    return line ? line + strlen(label) : "";
}

static signal_mask signals_in(const char *label)
{
    const char *digits = field(label);
    return text_scan_number(&digits, 16);
}

signal_mask task_process_signals(void)
{
    return descriptor_read("/proc/self/status", &text) > 0 ? signals_in("\nShdPnd:\t") : 0;
}

signal_mask task_pending_signals(void)
{
    long count = descriptor_list("/proc/self/task", &names);
    signal_mask pending = count > 0 ? 0 : SIGNALS_ALL;
    for (long i = 0; i < count; i++) {
        if (!read_file(names.items[i], "status") || !*field("\nSigPnd:\t") ||
            !*field("\nShdPnd:\t"))
            return SIGNALS_ALL;
        pending |= signals_in("\nSigPnd:\t") | signals_in("\nShdPnd:\t");
    }
    return pending;
}

static bool is_kernel_worker(int name)
{
    const char *cursor = read_file(name, "stat") ? strrchr(text.items, ')') : NULL;
    for (int i = 0; cursor && i < FIELDS_FROM_NAME_TO_FLAGS; i++)
        cursor = strchr(cursor + 1, ' ');
    return cursor && text_scan_number(&cursor, 10) & WORKER_FLAGS;
}

bool task_inspect(int name, struct task_status *status)
{
    status->identity = task_identity(name);
    if (!read_file(name, "status"))
        return false;
    char state = *field("\nState:\t");
    status->blocks_stop = signals_in("\nSigBlk:\t") & SIGNALS_ONE(WORLD_SIGNAL);
    status->is_in_genc = signals_in("\nSigBlk:\t") & SIGNALS_ONE(SIGNALS_CANCEL);
    status->stop_pending = signals_in("\nSigPnd:\t") & SIGNALS_ONE(WORLD_SIGNAL);
    if (state == 'Z' || (status->blocks_stop && is_kernel_worker(name)))
        status->state = TASK_PASSIVE;
    else
        status->state = state == 'R' ? TASK_RUNNABLE : state == 'S' ? TASK_SLEEPING : TASK_HELD;
    return true;
}

ino_t task_identity(int name)
{
    char path[PATH_BYTES];
    struct stat status = {0};
    sys_call(SYS_newfstatat, AT_FDCWD, path_of(name, "", path), &status, 0);
    return status.st_ino;
}

/* NSpid lists the ids from /proc's namespace inwards. Returns 0 if it has only one. */
static pid_t inner_id(void)
{
    const char *cursor = field("\nNSpid:\t");
    pid_t id = 0;
    text_scan_number(&cursor, 10);
    while (*cursor == '\t') {
        cursor++;
        id = (pid_t)text_scan_number(&cursor, 10);
    }
    return id;
}

/* A process never leaves its pid namespace, so the answer is kept. */
static bool names_differ(void)
{
    static long known_for;
    static bool differ;
    long pid = sys_call(SYS_getpid);
    if (known_for != pid && descriptor_read("/proc/self/status", &text) > 0) {
        differ = inner_id() != 0;
        known_for = pid;
    }
    return differ;
}

bool task_list(task_visitor *visit)
{
    bool translate = names_differ();
    long count = descriptor_list("/proc/self/task", &names);
    for (long i = 0; i < count; i++) {
        int name = names.items[i];
        pid_t tid = !translate ? name : read_file(name, "status") ? inner_id() : 0;
        if (tid && !visit(tid, name))
            return false;
    }
    return count > 0;
}

size_t task_count(void)
{
    long count = alone_count_threads();
    if (count > 0)
        return (size_t)count;
    /* Without /proc: this changes nothing, and succeeds only in a process with one thread. */
    return seccomp_allows(SYS_unshare, CLONE_THREAD) && sys_call(SYS_unshare, CLONE_THREAD) == 0;
}
