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
#include <limits.h>
#include <string.h>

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
    if (!alone_is_certain() || !table_has_room())
        return run_apart(work, argument);
    work(argument);
    return true;
}

static void run_job(void *argument)
{
    struct job *job = argument;
    long descriptor = file_open(job->path);
    job->result = descriptor < 0 ? descriptor : job->read(descriptor, job->out);
    if (descriptor >= 0)
        sys_call(SYS_close, descriptor);
}

static long run(const char *path, file_reader *read, struct own_buffer *out)
{
    struct job job = {.path = path, .read = read, .out = out, .result = -EBUSY};
    if (alone_is_certain())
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
    return run(path, file_read, text);
}

long descriptor_list(const char *path, struct own_buffer *numbers)
{
    return run(path, read_numbers, numbers);
}
