#include "gc/observe/report/run.h"

#include "base/options.h"
#include "base/sys.h"
#include "base/text.h"
#include "gc/observe/record/timeline.h"
#include "gc/observe/report/folder.h"
#include "scan/os/readable.h"

#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>

/* Programs overwrite their arguments, so they are copied when the run begins. */
static char executable[START_TEXT_MAX / 2], command[START_TEXT_MAX];
static struct run run = {.command = command};

static uint32_t own_pid(void)
{
    return (uint32_t)sys_call(SYS_getpid);
}

/* Returns the size, with the NUL. */
static size_t join(char *text, size_t capacity, char *const *words)
{
    size_t length = text_format(text, capacity, "%s", "");
    for (; words && length + 1 < capacity && *words; words++)
        length += text_format(text + length, capacity - length, length ? " %s" : "%s", *words);
    return length + 1;
}

/* Looks at no fewer words than join takes. */
static bool words_fault(char *const *words)
{
    for (size_t length = 0; words && length < START_TEXT_MAX; words++) {
        if (readable_faults(words, sizeof *words) || (*words && readable_text_faults(*words)))
            return true;
        if (!*words)
            break;
        length += strlen(*words) + (length > 0);
    }
    return false;
}

static void log_start(struct start_record record, const char *path, char *const *arguments)
{
    if (!options.snapshot_dir[0])
        return;
    if (record.kind == START_EXEC && (readable_text_faults(path) || words_fault(arguments))) {
        path = NULL;
        arguments = NULL;
    }
    struct {
        struct start_record record;
        char text[START_TEXT_MAX];
    } entry = {record, ""};
    size_t bytes = text_format(entry.text, sizeof executable, "%s", path ? path : "") + 1;
    bytes += join(entry.text + bytes, sizeof entry.text - bytes, arguments);
    entry.record.text_bytes = (uint32_t)bytes;
    char name[32];
    text_format(name, sizeof name, STARTS_FILE_PREFIX "%lu", sys_call(SYS_geteuid));
    folder_append(name, &entry, sizeof record + bytes, record.kind == START_FORK);
}

void run_begin(char *const *arguments)
{
    run.start_ns = sys_clock_ns(CLOCK_REALTIME);
    run.is_forked = !arguments;
    run.pid = own_pid();
    run.parent_pid = 0;
    if (options.leaks[0] || options.snapshot_dir[0])
        run.parent_pid = (uint32_t)sys_call(SYS_getppid);
    timeline_restart();
    if (arguments)
        join(command, sizeof command, arguments);
    if (options.snapshot_dir[0])
        log_start((struct start_record){arguments ? START_PROGRAM : START_FORK, 0, run.pid,
                                        run.parent_pid, run.start_ns, 0},
                  run_executable(), (char *[]){command, NULL});
}

const struct run *run_current(void)
{
    return &run;
}

const char *run_executable(void)
{
    const char *given = (const char *)getauxval(AT_EXECFN);
    if (!executable[0] && sys_call(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", executable,
                                   sizeof executable - 1) <= 0)
        text_format(executable, sizeof executable, "%s", given ? given : "");
    return executable;
}

bool run_is_own(void)
{
    return run.pid == own_pid();
}

void run_log_exec(enum start_kind kind, const char *path, char *const *arguments)
{
    if (!options.snapshot_dir[0])
        return;
    uint32_t pid = own_pid();
    bool is_own = pid == run.pid;
    log_start((struct start_record){kind, 0, pid, is_own ? run.parent_pid : run.pid,
                                    sys_clock_ns(CLOCK_REALTIME), is_own ? run.start_ns : 0},
              path, arguments);
}

void run_log_spawn(pid_t child, uint64_t time_ns, const char *path, char *const *arguments)
{
    log_start((struct start_record){START_EXEC, 0, (uint32_t)child, run.pid, time_ns, 0}, path,
              arguments);
}
