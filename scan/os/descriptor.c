#include "scan/os/descriptor.h"

#include "base/range.h"
#include "base/sys.h"
#include "base/text.h"
#include "scan/os/seccomp.h"
#include "scan/stop/world.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <string.h>
#include <sys/single_threaded.h>
#include <sys/stat.h>

enum { CLOSE_RANGE_CALL = 436, CLOSE_RANGE_PRIVATE_TABLE = 2, SPARE_NUMBERS = 8 };

typedef long file_reader(long descriptor, struct own_buffer *out);

struct job {
    const char *path;
    file_reader *read;
    struct own_buffer *out;
    long result;
};

struct helper {
    void (*work)(void *argument);
    void *argument;
    enum { TABLE_EMPTY, TABLE_WITH_ROOM, TABLE_WHOLE } table;
    bool ran;
};

long descriptor_open(const char *path)
{
    return sys_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
}

long descriptor_read_open(long descriptor, struct own_buffer *text)
{
    for (size_t length = 0;;) {
        if (!own_reserve(text, length + PAGE_BYTES))
            return -ENOMEM;
        char *end = (char *)text->data + length;
        long got =
            sys_call(SYS_pread64, descriptor, end, text->capacity_bytes - length - 1, length);
        if (got <= 0) {
            *end = '\0';
            return got < 0 ? got : (long)length;
        }
        length += (size_t)got;
    }
}

static long read_numbers(long directory, struct own_buffer *numbers)
{
    _Alignas(struct dirent64) char entries[8 * KIB];
    long count = 0;
    long got = 0;
    while ((got = sys_call(SYS_getdents64, directory, entries, sizeof entries)) > 0) {
        if (!own_reserve(numbers, (size_t)count * sizeof(int) + (size_t)got))
            return -ENOMEM;
        for (long offset = 0; offset < got;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + offset);
            const char *end = entry->d_name;
            int number = (int)text_scan_number(&end, 10);
            if (!*end)
                ((int *)numbers->data)[count++] = number;
            offset += entry->d_reclen;
        }
    }
    return got < 0 ? got : count;
}

long descriptor_count_threads(void)
{
    struct stat status = {0};
    long result = sys_call(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &status, 0);
    return result < 0 ? result : (long)status.st_nlink - 2;
}

bool descriptor_is_alone(void)
{
    return world_is_stopped() || descriptor_count_threads() == 1;
}

bool descriptor_has_threads(void)
{
    long count = descriptor_count_threads();
    return count < 0 ? !__libc_single_threaded : count > 1;
}

bool descriptor_run_alone(void (*work)(void *argument), void *argument)
{
    bool stops = !world_is_stopped() && descriptor_has_threads();
    if (stops && (!world_is_entered_here() || world_stop()))
        return false;
    work(argument);
    if (stops)
        world_resume();
    return true;
}

static int helper_main(void *argument)
{
    struct helper *helper = argument;
    if (helper->table == TABLE_WITH_ROOM)
        for (int number = 0; number < SPARE_NUMBERS; number++)
            sys_call(SYS_close, number);
    else if (helper->table == TABLE_EMPTY &&
             sys_call(CLOSE_RANGE_CALL, 0, UINT_MAX, CLOSE_RANGE_PRIVATE_TABLE) < 0)
        return 0;
    helper->work(helper->argument);
    helper->ran = true;
    return 0;
}

/* Returns once the kernel no longer counts the helper as a thread. */
static GENC_NOINLINE bool run_helper(struct helper helper)
{
    _Alignas(16) char stack[64 * KIB];
    int flags = CLONE_VM | CLONE_FS | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM | CLONE_VFORK |
                (helper.table == TABLE_EMPTY ? CLONE_FILES : 0);
    if (!seccomp_allows(SYS_clone, flags))
        return false;
    int tid = clone(helper_main, stack + sizeof stack, flags, &helper);
    long pid = sys_call(SYS_getpid);
    while (tid > 0 && sys_call(SYS_tgkill, pid, tid, 0) == 0)
        sys_call(SYS_sched_yield);
    return helper.ran;
}

/* An empty table is better than a copy, which keeps the program's files open meanwhile. */
static bool run_apart(void (*work)(void *argument), void *argument)
{
    return (seccomp_allows(CLOSE_RANGE_CALL, 0) &&
            run_helper((struct helper){work, argument, TABLE_EMPTY, false})) ||
           run_helper((struct helper){work, argument, TABLE_WITH_ROOM, false});
}

bool descriptor_with_copy(void (*work)(void *argument), void *argument)
{
    return run_helper((struct helper){work, argument, TABLE_WHOLE, false});
}

static bool table_has_room(void)
{
    long descriptor = descriptor_open("/");
    if (descriptor >= 0)
        sys_call(SYS_close, descriptor);
    return descriptor != -EMFILE;
}

bool descriptor_aside(void (*work)(void *argument), void *argument)
{
    if (!descriptor_is_alone() || !table_has_room())
        return run_apart(work, argument);
    work(argument);
    return true;
}

static void run_job(void *argument)
{
    struct job *job = argument;
    long descriptor = descriptor_open(job->path);
    job->result = descriptor < 0 ? descriptor : job->read(descriptor, job->out);
    if (descriptor >= 0)
        sys_call(SYS_close, descriptor);
}

static long run(const char *path, file_reader *read, struct own_buffer *out)
{
    struct job job = {.path = path, .read = read, .out = out, .result = -EBUSY};
    if (descriptor_is_alone())
        run_job(&job);
    if (job.result != -EBUSY && job.result != -EMFILE)
        return job.result;

    /* For the helper, "thread-self" would name the helper. */
    char own_path[128];
    const char *rest = text_after(path, "/proc/thread-self/");
    if (rest) {
        char link[64] = {0};
        long length = sys_call(SYS_readlink, "/proc/thread-self", link, sizeof link - 1);
        if (length < 0)
            return length;
        text_format(own_path, sizeof own_path, "/proc/%s/%s", link, rest);
        job.path = own_path;
    }
    run_apart(run_job, &job);
    return job.result;
}

long descriptor_read(const char *path, struct own_buffer *text)
{
    return run(path, descriptor_read_open, text);
}

long descriptor_list(const char *path, struct own_buffer *numbers)
{
    return run(path, read_numbers, numbers);
}
