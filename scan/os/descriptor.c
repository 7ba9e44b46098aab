#include "scan/os/descriptor.h"

#include "base/range.h"
#include "base/raw_clone.h"
#include "base/sys.h"
#include "base/text.h"
#include "scan/os/alone.h"
#include "scan/os/file.h"
#include "scan/os/seccomp.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

enum { CLOSE_RANGE_CALL = 436, CLOSE_RANGE_PRIVATE_TABLE = 2, SPARE_NUMBERS = 8 };

/* The kernel copies this many descriptors even into a table that is to be empty. */
enum { ALWAYS_COPIED = 64 };

/* This many closed numbers in a row are taken for the end of the table. */
enum { LONGEST_GAP = 1024 };

/* Reads into `text` or lists into `numbers`. */
struct job {
    const char *path;
    struct byte_array *text;
    struct int_array *numbers;
    long result;
};

struct helper {
    void (*work)(void *argument);
    void *argument;
    enum { TABLE_EMPTY, TABLE_WITH_ROOM, TABLE_WHOLE } table;
    bool ran;
};

static long read_numbers(long directory, struct int_array *numbers)
{
    _Alignas(struct dirent64) char entries[8 * KIB];
    long got = 0;
    numbers->count = 0;
    while ((got = sys_call(SYS_getdents64, directory, entries, sizeof entries)) > 0) {
        for (long offset = 0; offset < got;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + offset);
            const char *end = entry->d_name;
            int number = (int)text_scan_number(&end, 10);
            if (!*end && !ARRAY_PUSH(numbers, number))
                return -ENOMEM;
            offset += entry->d_reclen;
        }
    }
    return got < 0 ? got : (long)numbers->count;
}

/* Unlike fstat and fstatfs, this does not ask the server of a FUSE or network file. */
static long describe(long folder, const char *path, struct statx *file)
{
    *file = (struct statx){0};
    return sys_call(SYS_statx, folder, path, AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE, file);
}

static bool is_kernel_file(const struct statx *file)
{
    static const char paths[][28] = {"/proc/self", "/sys/kernel", "/sys/fs/cgroup/cgroup.procs"};
    struct statx known;
    for (size_t i = 0; i < GENC_COUNT(paths); i++)
        if (describe(AT_FDCWD, paths[i], &known) == 0 &&
            known.stx_dev_major == file->stx_dev_major &&
            known.stx_dev_minor == file->stx_dev_minor)
            return true;
    return false;
}

/* Closing any copy of a descriptor flushes its file. That cancels mq_notify, reaches the server of
 * a FUSE or network file, and acts on some devices. These are known to take no notice. Only local
 * file systems have the "no dump" attribute, and only files in memory have seals. */
static bool ignores_flush(long number, const struct statx *file)
{
    enum { LAST_TERMINAL_MAJOR = 5, PSEUDO_TERMINAL_MAJOR = 136 };
    if (S_ISCHR(file->stx_mode))
        return file->stx_rdev_major <= LAST_TERMINAL_MAJOR ||
               file->stx_rdev_major == PSEUDO_TERMINAL_MAJOR;
    return !S_ISREG(file->stx_mode) || file->stx_attributes_mask & STATX_ATTR_NODUMP ||
           is_kernel_file(file) || sys_call(SYS_fcntl, number, F_GET_SEALS) >= 0;
}

/* Whether the descriptors below `end` can be copied and closed without effect. */
static bool may_copy(long end)
{
    for (long number = 0, gap = 0; number < end && gap < LONGEST_GAP; number++) {
        struct statx file;
        long result = describe(number, "", &file);
        if (result == 0 ? !ignores_flush(number, &file) : result != -EBADF)
            return false;
        gap = result ? gap + 1 : 0;
    }
    return true;
}

bool descriptor_table_may_be_copied(void)
{
    return may_copy(INT_MAX);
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
    struct raw_clone thread;
    int flags = RAW_CLONE_THREAD & (helper.table == TABLE_EMPTY ? ~0 : ~CLONE_FILES);
    if (seccomp_allows(SYS_clone, flags) &&
        may_copy(helper.table == TABLE_EMPTY ? ALWAYS_COPIED : INT_MAX) &&
        raw_clone_start(&thread, flags, stack + sizeof stack, helper_main, &helper))
        raw_clone_join(&thread);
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
    long descriptor = file_open("/");
    if (descriptor >= 0)
        sys_call(SYS_close, descriptor);
    return descriptor != -EMFILE;
}

bool descriptor_aside(void (*work)(void *argument), void *argument)
{
    if (!(alone_is_certain() && table_has_room()) && run_apart(work, argument))
        return true;
    bool has_room = table_has_room();
    if (has_room)
        work(argument);
    return has_room;
}

static void run_job(void *argument)
{
    struct job *job = argument;
    long descriptor = job->result = file_open(job->path);
    if (descriptor < 0)
        return;
    job->result =
        job->text ? file_read(descriptor, job->text) : read_numbers(descriptor, job->numbers);
    sys_call(SYS_close, descriptor);
}

static long run(struct job job)
{
    if (alone_is_certain()) {
        run_job(&job);
        if (job.result != -EMFILE)
            return job.result;
    }
    /* For the helper, "thread-self" would name the helper. */
    char own_path[128];
    const char *rest = text_after(job.path, "/proc/thread-self/");
    if (rest) {
        char link[64] = {0};
        long length = sys_call(SYS_readlink, "/proc/thread-self", link, sizeof link - 1);
        if (length < 0)
            return length;
        text_format(own_path, sizeof own_path, "/proc/%s/%s", link, rest);
        job.path = own_path;
    }
    if (!run_apart(run_job, &job))
        run_job(&job);
    return job.result;
}

long descriptor_read(const char *path, struct byte_array *text)
{
    return run((struct job){.path = path, .text = text});
}

long descriptor_list(const char *path, struct int_array *numbers)
{
    return run((struct job){.path = path, .numbers = numbers});
}
