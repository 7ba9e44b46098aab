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
    bool shares_table;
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

static bool alone(void)
{
    return world_is_stopped() || descriptor_count_threads() == 1;
}

static long run_here(const struct job *job)
{
    long descriptor = descriptor_open(job->path);
    if (descriptor < 0)
        return descriptor;
    long result = job->read(descriptor, job->out);
    sys_call(SYS_close, descriptor);
    return result;
}

static int helper_main(void *argument)
{
    struct job *job = argument;
    if (!job->shares_table)
        sys_call(SYS_close, 0);
    else if (sys_call(CLOSE_RANGE_CALL, 0, UINT_MAX, CLOSE_RANGE_PRIVATE_TABLE) < 0)
        return 0;
    job->shares_table = false;
    job->result = run_here(job);
    return 0;
}

/* Returns once the kernel no longer counts the helper as a thread. */
static bool run_helper(struct job *job, bool share_table)
{
    _Alignas(16) char stack[32 * KIB];
    int flags = CLONE_VM | CLONE_FS | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM | CLONE_VFORK |
                (share_table ? CLONE_FILES : 0);
    job->shares_table = share_table;
    if (!sandbox_allows(SYS_clone, flags))
        return false;
    int tid = clone(helper_main, stack + sizeof stack, flags, job);
    long pid = sys_call(SYS_getpid);
    while (tid > 0 && sys_call(SYS_tgkill, pid, tid, 0) == 0)
        sys_call(SYS_sched_yield);
    return tid > 0 && !job->shares_table;
}

static bool run_apart(struct job *job)
{
    /* For the helper, "thread-self" would name the helper. */
    static const char self[] = "/proc/thread-self/";
    char path[128];
    struct job apart = *job;
    if (strncmp(job->path, self, sizeof self - 1) == 0) {
        char link[64] = {0};
        if (sys_call(SYS_readlink, "/proc/thread-self", link, sizeof link - 1) < 0)
            return false;
        text_format(path, sizeof path, "/proc/%s/%s", link, job->path + sizeof self - 1);
        apart.path = path;
    }
    /* An empty table is better than a copy, which keeps the program's files open meanwhile. */
    bool ran = (sandbox_allows(CLOSE_RANGE_CALL, 0) && run_helper(&apart, true)) ||
               run_helper(&apart, false);
    if (ran)
        job->result = apart.result;
    return ran;
}

static long run(const char *path, file_reader *read, struct own_buffer *out)
{
    struct job job = {.path = path, .read = read, .out = out, .result = -EBUSY};
    if (alone())
        job.result = run_here(&job);
    if (job.result == -EBUSY || job.result == -EMFILE)
        run_apart(&job);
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

static long open_at_or_above(descriptor_opener *opener, rlim_t lowest)
{
    long low = opener();
    if (low < 0)
        return low;
    long high = sys_call(SYS_fcntl, low, F_DUPFD_CLOEXEC, lowest);
    sys_call(SYS_close, low);
    return high;
}

/* Where the hard limit leaves room, the number lies beyond the soft one: the program then loses
 * none of its own and cannot dup2 onto ours. */
static long open_high(descriptor_opener *opener)
{
    struct rlimit limit = {0};
    long result = sys_call(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
    if (result < 0)
        return result;
    struct rlimit raised = {limit.rlim_cur + HIGH_NUMBERS, limit.rlim_max};
    if (limit.rlim_cur <= HIGH_LIMIT && sandbox_allows(SYS_prlimit64, 0) &&
        sys_call(SYS_prlimit64, 0, RLIMIT_NOFILE, &raised, NULL) == 0) {
        result = open_at_or_above(opener, GENC_MAX(limit.rlim_cur, 3));
        sys_call(SYS_prlimit64, 0, RLIMIT_NOFILE, &limit, NULL);
        return result;
    }
    if (limit.rlim_cur < HIGH_LIMIT / 4)
        return -EMFILE; /* The program has too few to spare. */
    return open_at_or_above(opener, GENC_MIN(limit.rlim_cur, 2 * HIGH_LIMIT) - HIGH_NUMBERS);
}

long descriptor_kept(enum kept which, descriptor_opener *opener)
{
    /* The owner is compared by the kernel's identity, which also tells pid namespaces apart. */
    int number = kept_numbers[which];
    if (is_ours(number) && sys_call(SYS_fcntl, number, F_GETOWN) == sys_call(SYS_getpid))
        return number;
    if (!opener)
        return -EBADF;
    if (!alone())
        return -EBUSY;
    descriptor_drop(which);
    long opened = open_high(opener);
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

static long open_root(void)
{
    return descriptor_open("/");
}

void descriptor_prepare(void)
{
    long descriptor = descriptor_count_threads() == 1 ? open_high(open_root) : -1;
    if (descriptor >= 0)
        sys_call(SYS_close, descriptor);
}
