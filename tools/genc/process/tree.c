#include "tools/genc/process/tree.h"

#include "tools/genc/process/procfs.h"
#include "tools/genc/support/clock.h"
#include "tools/genc/support/fail.h"

#include <dirent.h>
#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

struct relation {
    pid_t pid, parent;
};

typedef ARRAY(struct relation) relations;

static bool covers_descendants;

void tree_cover_descendants(void)
{
    covers_descendants = true;
}

/* Parents come first. This command may be among them, and is left out. */
static relations descendants_of(pid_t top)
{
    relations all = {0}, found = {0};
    DIR *processes = opendir("/proc");
    for (struct dirent *entry; processes && (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        struct process_status status = pid ? procfs_status(pid) : (struct process_status){0};
        if (status.is_running && !status.is_copy && pid != getpid() && pid != top)
            ARRAY_PUSH(all, (struct relation){pid, status.parent});
    }
    if (processes)
        closedir(processes);
    for (size_t i = 0; i <= found.count; i++)
        ARRAY_EACH (each, all)
            if (each->parent == (i ? found.items[i - 1].pid : top))
                ARRAY_PUSH(found, *each);
    free(all.items);
    return found;
}

static struct snapshot stand_in_for(struct target target, pid_t parent, const char *reason)
{
    char executable[PATH_MAX] = "";
    if (readlinkat(target.folder, "exe", executable, sizeof executable - 1) < 0)
        executable[0] = '\0';
    char *command = procfs_read(target.folder, "cmdline");
    struct snapshot_process process = {.start_ns = (uint64_t)clock_now_ns(CLOCK_REALTIME),
                                       .pid = (uint32_t)target.pid,
                                       .parent_pid = (uint32_t)parent};
    struct snapshot snapshot = snapshot_unchecked(process, executable, command ?: "", reason);
    free(command);
    return snapshot;
}

static void ask_descendant(struct relation relation, const struct question *question,
                           snapshots *answers)
{
    struct target target = {relation.pid, procfs_open(relation.pid)};
    struct snapshot answer;
    const char *obstacle = request_ask(target, question, &answer);
    if (obstacle != request_ended)
        ARRAY_PUSH(*answers, obstacle ? stand_in_for(target, relation.parent, obstacle) : answer);
    close(target.folder);
}

bool tree_ask(struct target top, const struct question *question, snapshots *answers)
{
    static bool has_looked;
    struct snapshot answer;
    const char *obstacle = request_ask(top, question, &answer);
    if (obstacle == request_ended)
        return false;
    if (obstacle)
        fail("process %d does not answer: %s", top.pid, obstacle);
    ARRAY_PUSH(*answers, answer);
    if (has_looked && !covers_descendants)
        return true;
    has_looked = true;
    relations descendants = descendants_of(top.pid);
    if (!covers_descendants && descendants.count)
        notice("process %d has children, which are left out; --tree covers all %zu processes",
               top.pid, descendants.count + 1);
    for (size_t i = 0; covers_descendants && i < descendants.count; i++)
        ask_descendant(descendants.items[i], question, answers);
    free(descendants.items);
    return true;
}

void tree_ask_pid(pid_t pid, const struct question *question, snapshots *answers)
{
    struct target top = request_open(pid);
    if (!tree_ask(top, question, answers))
        fail("process %d ended before it answered", pid);
    close(top.folder);
}

bool tree_report_failures(const snapshots *answers, const char *what)
{
    bool has_failed = false;
    ARRAY_EACH (answer, *answers) {
        const char *failure = answer->text.items + answer->process->failure_text;
        if (*failure)
            notice("process %" PRIu32 " %s: %s", answer->process->pid, what, failure);
        has_failed |= *failure != '\0';
    }
    return has_failed;
}
