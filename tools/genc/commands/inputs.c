#include "tools/genc/commands/inputs.h"

#include "tools/genc/process/starts.h"
#include "tools/genc/process/tree.h"
#include "tools/genc/support/clock.h"
#include "tools/genc/support/fail.h"
#include "tools/genc/support/progress.h"
#include "tools/genc/support/strings.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

/* 0 if the operand is not a number. */
static pid_t parse_pid(const char *operand)
{
    if (operand[strspn(operand, "0123456789")])
        return 0;
    long pid = strtol(operand, NULL, 10);
    return pid <= INT_MAX ? (pid_t)pid : 0;
}

pid_t inputs_require_pid(const char *operand)
{
    if (!parse_pid(operand))
        fail_usage("'%s' is not a process id", operand);
    return parse_pid(operand);
}

/* Closes the descriptor, which may be the -1 of a failed open. Returns what is wrong, or NULL. */
static const char *read_from(int descriptor, struct snapshot *snapshot)
{
    *snapshot = (struct snapshot){0};
    if (descriptor < 0)
        return strerror(errno);
    const char *wrong = snapshot_read(snapshot, descriptor);
    close(descriptor);
    if (wrong)
        free(snapshot->file.items);
    return wrong;
}

/* One bad file among others costs only its own process, which counts as unchecked. */
static struct snapshot stand_in_for(const char *path, const char *wrong)
{
    const char *name = basename(path);
    struct snapshot_process process = {.start_ns = (uint64_t)clock_now_ns(CLOCK_REALTIME)};
    if (string_starts(name, "genc-"))
        process.pid = (uint32_t)strtoul(name + strlen("genc-"), NULL, 10);
    return snapshot_unchecked(process, name, path, wrong);
}

void inputs_add_process(snapshots *all, pid_t pid, int64_t timeout_ns)
{
    tree_ask_pid(pid, &(struct question){REQUEST_SNAPSHOT, timeout_ns, NULL}, all);
}

static void add_from_folder(snapshots *all, const char *path, uint64_t since_ns)
{
    struct snapshot snapshot;
    struct stat status;
    const char *wrong = read_from(open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC), &snapshot);
    /* A file may be gone by now, since a running process removes its older snapshots. */
    if (wrong && stat(path, &status) == 0 && (uint64_t)clock_to_ns(status.st_mtim) >= since_ns)
        ARRAY_PUSH(*all, stand_in_for(path, wrong));
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): strerror never gives NULL */
    else if (!wrong && snapshot.process->start_ns >= since_ns)
        ARRAY_PUSH(*all, snapshot);
    else if (!wrong)
        free(snapshot.file.items);
}

typedef ARRAY(char *) folders;

/* Adds the folders of users that it holds to `inner`, unless that is NULL. */
static const char *add_entries(snapshots *all, starts *log, const char *path, uint64_t since_ns,
                               folders *inner)
{
    struct dirent **entries;
    int count = scandir(path, &entries, NULL, NULL);
    if (count < 0)
        return strerror(errno);
    for (int i = 0; i < count; i++) {
        progress_show("reading snapshots", (size_t)i, (size_t)count);
        const char *name = entries[i]->d_name, *wrong = NULL;
        char *full = formatted("%s/%s", path, name);
        struct stat status;
        if (string_ends(name, SNAPSHOT_SUFFIX))
            add_from_folder(all, full, since_ns);
        else if (string_starts(name, STARTS_USER_FOLDER_PREFIX) && inner)
            ARRAY_PUSH(*inner, xstrdup(full));
        else if (string_starts(name, STARTS_FILE_PREFIX) && !lstat(full, &status) &&
                 S_ISREG(status.st_mode))
            wrong = starts_read(log, full, since_ns);
        if (wrong)
            ARRAY_PUSH(*all, stand_in_for(full, wrong));
        free(full);
        free(entries[i]);
    }
    free(entries);
    return NULL;
}

void inputs_add_folder(snapshots *all, const char *path, uint64_t since_ns, pid_t ended_program)
{
    starts log = {0};
    folders inner = {0};
    const char *wrong = add_entries(all, &log, path, since_ns, &inner);
    if (wrong)
        fail("%s: %s", path, wrong);
    ARRAY_EACH (folder, inner) {
        if ((wrong = add_entries(all, &log, *folder, since_ns, NULL)))
            ARRAY_PUSH(*all, stand_in_for(*folder, wrong));
        free(*folder);
    }
    free(inner.items);
    starts_add_unchecked(&log, all, ended_program);
}

static void add_file(snapshots *all, const char *path, bool has_others)
{
    bool is_input = strcmp(path, "-") == 0;
    int descriptor = is_input ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        fail("cannot read %s: %s", path, strerror(errno));
    struct snapshot snapshot;
    const char *wrong = read_from(descriptor, &snapshot);
    if (wrong && !has_others)
        fail("%s: %s", is_input ? "standard input" : path, wrong);
    ARRAY_PUSH(*all, wrong ? stand_in_for(path, wrong) : snapshot);
}

static void add_operand(snapshots *all, const char *operand, int64_t timeout_ns, bool has_others)
{
    struct stat status;
    bool exists = stat(operand, &status) == 0;
    size_t before = all->count;
    if (!exists && parse_pid(operand))
        inputs_add_process(all, parse_pid(operand), timeout_ns);
    else if (exists && S_ISDIR(status.st_mode) && strcmp(operand, "-") != 0)
        inputs_add_folder(all, operand, 0, 0);
    else
        add_file(all, operand, has_others);
    if (all->count == before)
        fail("%s holds no %s files", operand, SNAPSHOT_SUFFIX);
}

void inputs_add(snapshots *all, const char *operand, int64_t timeout_ns)
{
    add_operand(all, operand, timeout_ns, false);
}

static int compare_runs(const struct snapshot *a, const struct snapshot *b)
{
    return ORDER(a->process->start_ns, b->process->start_ns)
               ?: ORDER(a->process->pid, b->process->pid);
}

static int oldest_first(const void *left, const void *right)
{
    const struct snapshot *a = left, *b = right;
    return compare_runs(a, b) ?: ORDER(a->process->sequence, b->process->sequence);
}

void inputs_merge(snapshots *all, enum inputs_choice choice, struct profile *profile)
{
    ARRAY_SORT(*all, oldest_first);
    for (size_t i = 0; i < all->count; i++) {
        size_t rival = choice == INPUTS_LATEST ? i + 1 : i - 1;
        if (rival < all->count && compare_runs(&all->items[i], &all->items[rival]) == 0)
            continue;
        profile_add(profile, &all->items[i]);
    }
}

struct profile *inputs_to_profile(snapshots *all)
{
    struct profile *profile = profile_new();
    inputs_merge(all, INPUTS_LATEST, profile);
    inputs_free(all);
    return profile;
}

struct profile *inputs_load(char *const *operands, size_t count, int64_t timeout_ns)
{
    snapshots all = {0};
    for (size_t i = 0; i < count; i++)
        add_operand(&all, operands[i], timeout_ns, count > 1);
    return inputs_to_profile(&all);
}

void inputs_free(snapshots *all)
{
    ARRAY_EACH (snapshot, *all)
        free(snapshot->file.items);
    free(all->items);
    *all = (snapshots){0};
}
