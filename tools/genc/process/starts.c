#include "tools/genc/process/starts.h"

#include "tools/genc/process/procfs.h"
#include "tools/genc/process/program.h"

#include <errno.h>
#include <fcntl.h>

const char *starts_read(starts *all, const char *path, uint64_t since_ns)
{
    bytes file = {0};
    const char *wrong = bytes_read_file(&file, AT_FDCWD, path, SIZE_MAX) ? NULL : strerror(errno);
    for (size_t at = 0; !wrong && at < file.count;) {
        struct start_record record = {0};
        if (file.count - at >= sizeof record)
            memcpy(&record, file.items + at, sizeof record);
        at += sizeof record + record.text_bytes;
        if (record.kind < START_PROGRAM || record.kind > START_EXEC_FAILED || at > file.count) {
            wrong = "the log of starts is damaged";
        } else if (record.time_ns >= since_ns) {
            const char *text = file.items + at - record.text_bytes;
            size_t skipped = strnlen(text, record.text_bytes);
            skipped += skipped < record.text_bytes;
            ARRAY_PUSH(*all, (struct start){record, xstrndup(text, skipped),
                                            xstrndup(text + skipped, record.text_bytes - skipped),
                                            false});
        }
    }
    free(file.items);
    return wrong;
}

static int by_pid_and_time(const void *left, const void *right)
{
    const struct start_record *a = left, *b = right;
    return ORDER(a->pid, b->pid) ?: ORDER(a->time_ns, b->time_ns);
}

static void note_checked(const starts *all, uint32_t pid, uint64_t start_ns)
{
    struct start_record key = {.pid = pid, .time_ns = start_ns};
    struct start *run = bsearch(&key, all->items, all->count, sizeof *run, by_pid_and_time);
    if (run)
        run->is_checked = true;
}

/* A run that ends in an exec is checked then, or is a child that only started that program. */
static void follow_execs(const starts *all)
{
    ARRAY_EACH (start, *all) {
        const struct start_record *record = &start->record;
        bool has_next = start + 1 < all->items + all->count && start[1].record.pid == record->pid;
        uint32_t next = has_next ? start[1].record.kind : 0;
        start->is_checked |= record->kind == START_EXEC_FAILED;
        if (record->kind != START_EXEC)
            continue;
        start->is_checked = next == START_PROGRAM || next == START_EXEC_FAILED;
        if (next != START_EXEC_FAILED && record->ended_run_ns)
            note_checked(all, record->pid, record->ended_run_ns);
    }
}

static struct snapshot stand_in_for(const struct start *start)
{
    const struct start_record *record = &start->record;
    const char *reason = "it is static or setuid, or its environment was cleared";
    if (record->kind != START_EXEC)
        reason = procfs_status((pid_t)record->pid).is_running
                     ? "it is still running"
                     : "it was killed, or could not write its snapshot";
    /* Its earlier snapshots are not superseded. */
    struct snapshot_process process = {
        .start_ns = record->time_ns + 1, .pid = record->pid, .parent_pid = record->parent_pid};
    char *path = program_find(start->executable);
    struct snapshot snapshot =
        snapshot_unchecked(process, path ?: start->executable, start->command, reason);
    free(path);
    return snapshot;
}

void starts_add_unchecked(starts *all, snapshots *found, pid_t ended_program)
{
    if (!all->count)
        return;
    ARRAY_SORT(*all, by_pid_and_time);
    follow_execs(all);
    ARRAY_EACH (snapshot, *found) {
        const struct snapshot_process *process = snapshot->process;
        if (!ended_program || process->cause == SNAPSHOT_AT_EXIT ||
            process->cause == SNAPSHOT_AT_SIGNAL)
            note_checked(all, process->pid, process->start_ns);
    }
    ARRAY_EACH (start, *all) {
        bool is_left =
            start->record.kind != START_EXEC && (pid_t)start->record.pid == ended_program;
        if (!start->is_checked && !is_left)
            ARRAY_PUSH(*found, stand_in_for(start));
        free(start->executable);
        free(start->command);
    }
    free(all->items);
    *all = (starts){0};
}
