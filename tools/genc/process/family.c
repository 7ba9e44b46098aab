#include "tools/genc/process/family.h"

#include "tools/genc/process/procfs.h"
#include "tools/genc/support/clock.h"
#include "tools/genc/support/folder.h"
#include "tools/genc/support/output.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static const char last_report_file[] = "last";

/* Orders processes by creation: clock ticks are too coarse alone, and pids wrap. */
struct birth {
    int64_t ticks;
    int64_t pid;
};

struct relative {
    struct birth birth;
    pid_t parent;
    bool is_forked;
    bool has_variable; /* was started with GENC_LEAKS */
};

static bool is_later(struct birth a, struct birth b)
{
    return a.ticks != b.ticks ? a.ticks > b.ticks : a.pid > b.pid;
}

static struct relative look_up(pid_t pid)
{
    static const char variable[] = "\0GENC_LEAKS=";
    int folder = procfs_open(pid);
    struct process_status status = procfs_status(pid);
    bytes environment = {0};
    bytes_append(&environment, "", 1);
    struct relative relative = {
        .birth = {status.start_ticks, pid},
        .parent = status.parent,
        .is_forked = status.is_forked,
        .has_variable = bytes_read_file(&environment, folder, "environ", SIZE_MAX) &&
                        memmem(environment.items, environment.count, variable, sizeof variable - 1),
    };
    free(environment.items);
    close(folder);
    return relative;
}

static struct relative find_topmost(const struct snapshot_process *process)
{
    struct relative topmost = look_up((pid_t)process->pid), next;
    /* A server may have overwritten its environment with a title. */
    if (topmost.is_forked && topmost.parent == (pid_t)process->parent_pid)
        topmost = look_up(topmost.parent);
    while (topmost.parent && (next = look_up(topmost.parent)).has_variable)
        topmost = next;
    return topmost;
}

/* The name can be guessed, so a folder that someone else made or can enter is refused. */
static int open_locked(const char *path)
{
    mkdir(path, S_IRWXU);
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    bool is_private = folder >= 0 && fstat(folder, &status) == 0 && status.st_uid == geteuid() &&
                      !(status.st_mode & (S_IRWXG | S_IRWXO));
    if (is_private && flock(folder, LOCK_EX) == 0)
        return folder;
    close(folder);
    return -1;
}

static void forget_earlier_run(const char *path, int folder, const struct snapshot_process *process)
{
    struct relative topmost = find_topmost(process);
    struct birth last = {0}, own = look_up(getpid()).birth;
    bytes saved = {0};
    if (bytes_read_file(&saved, folder, last_report_file, sizeof last) &&
        saved.count == sizeof last)
        memcpy(&last, saved.items, sizeof last);
    free(saved.items);

    int64_t boot_ns = clock_now_ns(CLOCK_REALTIME) - clock_now_ns(CLOCK_BOOTTIME);
    struct stat status;
    bool is_before_boot = fstat(folder, &status) != 0 || clock_to_ns(status.st_mtim) < boot_ns;
    if (is_before_boot || (!topmost.is_forked && is_later(topmost.birth, last)))
        folder_empty(path);
    char *name = formatted("%s/%s", path, last_report_file);
    output_save(name, &own, sizeof own);
    free(name);
}

char *family_join(const char *report_path, const struct snapshot *snapshot)
{
    size_t length = strlen(report_path);
    char *path = formatted("%s/genc-%u-%08x%08x", folder_for_scratch(), geteuid(),
                           iterative_hash(report_path, length, 0), htab_hash_string(report_path));
    int folder = open_locked(path);
    if (folder < 0) {
        free(path);
        return NULL;
    }
    const struct snapshot_process *process = snapshot->process;
    forget_earlier_run(path, folder, process);

    char *name =
        formatted("%s/%" PRIu32 "-%" PRIu64 SNAPSHOT_SUFFIX, path, process->pid, process->start_ns);
    output_save(name, snapshot->file.items, snapshot->file.count);
    free(name);
    return path;
}
