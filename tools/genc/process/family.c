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

/* Fields of /proc/PID/stat, as proc(5) numbers them. */
enum { FIELD_NAME = 2, FIELD_PARENT = 4, FIELD_START = 22 };

struct ancestor {
    pid_t pid;
    pid_t parent;
    int64_t start_ticks; /* since boot */
};

static int64_t stat_field(const char *stat, int field)
{
    const char *at = stat ? strrchr(stat, ')') : NULL;
    for (int i = FIELD_NAME; at && i < field; i++)
        at = strchr(at + 1, ' ');
    return at ? strtoll(at, NULL, 10) : 0;
}

/* Returns whether the process was started with GENC_LEAKS. */
static bool read_ancestor(pid_t pid, struct ancestor *ancestor)
{
    static const char variable[] = "\0GENC_LEAKS=";
    int folder = procfs_open(pid);
    char *stat = procfs_read(folder, "stat");
    *ancestor =
        (struct ancestor){pid, stat_field(stat, FIELD_PARENT), stat_field(stat, FIELD_START)};
    bytes environment = {0};
    bytes_append(&environment, "", 1);
    bool reports = bytes_read_file(&environment, folder, "environ", SIZE_MAX) &&
                   memmem(environment.items, environment.count, variable, sizeof variable - 1);
    free(environment.items);
    free(stat);
    close(folder);
    return reports;
}

static struct ancestor find_topmost(pid_t pid)
{
    struct ancestor topmost, next;
    read_ancestor(pid, &topmost);
    while (topmost.parent && read_ancestor(topmost.parent, &next))
        topmost = next;
    return topmost;
}

/* Rounded up, so that a run that ended just before is never taken for part of this one. */
static int64_t started_by_ns(struct ancestor ancestor)
{
    if (!ancestor.start_ticks)
        return INT64_MAX;
    int64_t boot_ns = clock_now_ns(CLOCK_REALTIME) - clock_now_ns(CLOCK_BOOTTIME);
    return boot_ns + (ancestor.start_ticks + 1) * (NS_PER_SECOND / sysconf(_SC_CLK_TCK));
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
    struct ancestor topmost = find_topmost((pid_t)process->pid);
    char *mark = formatted("tree-%d-%" PRId64, topmost.pid, topmost.start_ticks);
    struct stat status;
    int64_t written_ns = fstat(folder, &status) == 0 ? clock_to_ns(status.st_mtim) : 0;
    if (faccessat(folder, mark, F_OK, 0) != 0 && written_ns < (int64_t)process->start_ns &&
        written_ns < started_by_ns(topmost))
        folder_empty(path);
    close(openat(folder, mark, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
    free(mark);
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
