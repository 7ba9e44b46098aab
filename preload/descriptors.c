#include "preload/descriptors.h"

#include "base/sys.h"
#include "base/text.h"
#include "preload/next.h"
#include "scan/os/held_fd.h"
#include "scan/roots/survey.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int refuse(void)
{
    errno = EBADF;
    return -1;
}

/* Judged after the call, since a stop just before it may have put a descriptor there. */
static int unless_hidden(int number, int result)
{
    return result != -1 && held_fd_hides(number) ? refuse() : result;
}

GENC_EXPORT int fstat(int number, struct stat *status)
{
    return unless_hidden(number, NEXT(fstat)(number, status));
}

GENC_EXPORT int fstat64(int number, struct stat64 *status)
{
    return unless_hidden(number, NEXT(fstat64)(number, status));
}

/* Programs that were built before glibc 2.33 call these in place of fstat. */
#define DEFINE_OLD_FSTAT(name)                                                                     \
    GENC_EXPORT int name(int version, int number, void *status);                                   \
    int name(int version, int number, void *status)                                                \
    {                                                                                              \
        return unless_hidden(number, NEXT(name)(version, number, status));                         \
    }

DEFINE_OLD_FSTAT(__fxstat)   /* NOLINT(bugprone-reserved-identifier): glibc's name */
DEFINE_OLD_FSTAT(__fxstat64) /* NOLINT(bugprone-reserved-identifier) */

#define DEFINE_FCNTL(name)                                                                         \
    GENC_EXPORT int name(int number, int command, ...)                                             \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, command);                                                                   \
        void *argument = va_arg(rest, void *);                                                     \
        va_end(rest);                                                                              \
        return held_fd_hides(number)                                                               \
                   ? refuse()                                                                      \
                   : unless_hidden(number, NEXT(name)(number, command, argument));                 \
    }

DEFINE_FCNTL(fcntl)
DEFINE_FCNTL(fcntl64)

GENC_EXPORT int dup(int number)
{
    return held_fd_hides(number) ? refuse() : NEXT(dup)(number);
}

/* Closing no descriptor fails in the same way, and is still a cancellation point. */
GENC_EXPORT int close(int number)
{
    return NEXT(close)(held_fd_hides(number) ? -1 : number);
}

/* The log's descriptor, if it is among these, or else 0. */
static unsigned log_among(unsigned first, unsigned last)
{
    long log = held_fd_log();
    return log >= first && log <= last ? (unsigned)log : 0;
}

/* The others can be opened again, but not the log, once the process has confined itself. */
static int close_around(unsigned log, unsigned first, unsigned last, int flags)
{
    /* No descriptor has the last number: this checks the flags, and unshares the table if asked. */
    int result = NEXT(close_range)(UINT_MAX, UINT_MAX, flags);
    if (result == 0 && first < log)
        result = NEXT(close_range)(first, log - 1, flags);
    return result == 0 && log < last ? NEXT(close_range)(log + 1, last, flags) : result;
}

bool descriptors_close_range(const long arguments[6], long *result)
{
    unsigned first = (unsigned)arguments[0];
    unsigned last = (unsigned)arguments[1];
    unsigned log = log_among(first, last);
    if (log)
        *result = close_around(log, first, last, (int)arguments[2]);
    return log;
}

GENC_EXPORT int close_range(unsigned first, unsigned last, int flags)
{
    if (flags & CLOSE_RANGE_UNSHARE)
        survey_note_unshared_table();
    unsigned log = log_among(first, last);
    return log ? close_around(log, first, last, flags) : NEXT(close_range)(first, last, flags);
}

/* The kernel may lack close_range. */
GENC_EXPORT void closefrom(int first)
{
    int number = GENC_MAX(first, 0);
    int log = (int)log_among((unsigned)number, UINT_MAX);
    if (number < log && NEXT(close_range)((unsigned)number, (unsigned)log - 1, 0) < 0)
        for (; number < log; number++)
            cpu_syscall(SYS_close, number, 0, 0, 0, 0, 0);
    NEXT(closefrom)(log ? log + 1 : first);
}

static GENC_COLD bool lists_own_descriptors(DIR *folder)
{
    char path[48];
    char target[64] = {0};
    char self[16] = {0};
    text_format(path, sizeof path, "/proc/thread-self/fd/%d", dirfd(folder));
    if (sys_call(SYS_readlink, path, target, sizeof target - 1) < 0 ||
        sys_call(SYS_readlink, "/proc/self", self, sizeof self - 1) < 0)
        return false;
    text_format(path, sizeof path, "/proc/%s/", self);
    const char *name = text_after(target, path) ? strrchr(target, '/') : "";
    return strcmp(name, "/fd") == 0 || strcmp(name, "/fdinfo") == 0;
}

static bool is_hidden_entry(DIR *folder, const char *name)
{
    return held_fd_hides((int)text_scan_number(&name, 10)) && lists_own_descriptors(folder);
}

#define DEFINE_READDIR(name, entry_type)                                                           \
    GENC_EXPORT struct entry_type *name(DIR *folder)                                               \
    {                                                                                              \
        struct entry_type *entry = NULL;                                                           \
        do                                                                                         \
            entry = NEXT(name)(folder);                                                            \
        while (entry && is_hidden_entry(folder, entry->d_name));                                   \
        return entry;                                                                              \
    }

DEFINE_READDIR(readdir, dirent)
DEFINE_READDIR(readdir64, dirent64)
