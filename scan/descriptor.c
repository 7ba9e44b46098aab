#include "scan/descriptor.h"

#include "base/range.h"
#include "base/sys.h"
#include "base/text.h"
#include "scan/sandbox.h"
#include "scan/world.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum {
    /* Higher numbers would slow down fork and every listing of the table. */
    HIGH_LIMIT = 1024,
    HIGH_NUMBERS = 8,
    /* Our descriptors carry this as their F_SETSIG signal, which glibc lets no program use. */
    OWN_MARK = 33,
    CLOSE_RANGE_CALL = 436,
    CLOSE_RANGE_PRIVATE_TABLE = 2,
};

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
    bool shares_table, ran;
};

static int kept_numbers[KEPT_COUNT]; /* 0 is none */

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

static int helper_main(void *argument)
{
    struct helper *helper = argument;
    if (!helper->shares_table)
        for (int number = 0; number < HIGH_NUMBERS; number++)
            sys_call(SYS_close, number);
    else if (sys_call(CLOSE_RANGE_CALL, 0, UINT_MAX, CLOSE_RANGE_PRIVATE_TABLE) < 0)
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
                (helper.shares_table ? CLONE_FILES : 0);
    if (!sandbox_allows(SYS_clone, flags))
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
    return (sandbox_allows(CLOSE_RANGE_CALL, 0) &&
            run_helper((struct helper){work, argument, true, false})) ||
           run_helper((struct helper){work, argument, false, false});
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

static bool is_ours(int number)
{
    return number && sys_call(SYS_fcntl, number, F_GETSIG) == OWN_MARK;
}

void descriptor_drop(enum kept which)
{
    if (is_ours(kept_numbers[which]))
        sys_call(SYS_close, kept_numbers[which]);
    kept_numbers[which] = 0;
}

void descriptor_drop_all(void)
{
    for (enum kept which = 0; which < KEPT_COUNT; which++)
        descriptor_drop(which);
}

static long open_at_or_above(descriptor_opener *opener, const char *path, rlim_t lowest)
{
    long low = opener(path);
    if (low < 0)
        return low;
    long high = sys_call(SYS_fcntl, low, F_DUPFD_CLOEXEC, lowest);
    sys_call(SYS_close, low);
    return high;
}

/* Where the hard limit leaves room, the number lies beyond the soft one: the program then loses
 * none of its own and cannot dup2 onto ours. */
static long open_high(descriptor_opener *opener, const char *path)
{
    struct rlimit limit = {0};
    long result = sys_call(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
    if (result < 0)
        return result;
    struct rlimit raised = {limit.rlim_cur + HIGH_NUMBERS, limit.rlim_max};
    if (limit.rlim_cur <= HIGH_LIMIT && sandbox_allows(SYS_prlimit64, 0) &&
        sys_call(SYS_prlimit64, 0, RLIMIT_NOFILE, &raised, NULL) == 0) {
        result = open_at_or_above(opener, path, GENC_MAX(limit.rlim_cur, 3));
        sys_call(SYS_prlimit64, 0, RLIMIT_NOFILE, &limit, NULL);
        return result;
    }
    if (limit.rlim_cur < HIGH_LIMIT / 4)
        return -EMFILE; /* The program has too few to spare. */
    return open_at_or_above(opener, path, GENC_MIN(limit.rlim_cur, 2 * HIGH_LIMIT) - HIGH_NUMBERS);
}

long descriptor_kept(enum kept which, descriptor_opener *opener, const char *path)
{
    /* The owner is compared by the kernel's identity, which also tells pid namespaces apart. */
    int number = kept_numbers[which];
    if (is_ours(number) && sys_call(SYS_fcntl, number, F_GETOWN) == sys_call(SYS_getpid))
        return number;
    if (!opener)
        return -EBADF;
    if (!descriptor_is_alone())
        return -EBUSY;
    descriptor_drop(which);
    long opened = open_high(opener, path);
    if (opened < 0)
        return opened;
    if (sys_call(SYS_fcntl, opened, F_SETSIG, OWN_MARK) < 0 ||
        sys_call(SYS_fcntl, opened, F_SETOWN, sys_call(SYS_getpid)) < 0) {
        sys_call(SYS_close, opened);
        return -EPERM;
    }
    for (size_t i = 0; i < KEPT_COUNT; i++)
        if (kept_numbers[i] == opened)
            kept_numbers[i] = 0; /* The program closed that one. */
    kept_numbers[which] = (int)opened;
    return opened;
}

long descriptor_read_kept(enum kept which, const char *path, struct own_buffer *text)
{
    long descriptor = descriptor_kept(which, descriptor_open, path);
    long length = descriptor < 0 ? descriptor : descriptor_read_open(descriptor, text);
    if (length > 0)
        return length;
    /* A thread's file fails once the thread that opened it has ended. */
    if (descriptor >= 0 && descriptor_is_alone())
        descriptor_drop(which);
    return descriptor_read(path, text);
}

bool descriptor_is_kept(int number)
{
    for (size_t i = 0; i < KEPT_COUNT; i++)
        if (kept_numbers[i] == number)
            return is_ours(number);
    return false;
}

void descriptor_prepare(void)
{
    long descriptor = descriptor_count_threads() == 1 ? open_high(descriptor_open, "/") : -1;
    if (descriptor >= 0)
        sys_call(SYS_close, descriptor);
}
