/* The calls with which programs look for open descriptors. They pass over those that genc holds
 * while it tracks writes. */
#include "base/sys.h"
#include "base/text.h"
#include "preload/next.h"
#include "scan/kept.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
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
    return result != -1 && kept_hides(number) ? refuse() : result;
}

GENC_EXPORT int fstat(int number, struct stat *status)
{
    return unless_hidden(number, NEXT(fstat)(number, status));
}

GENC_EXPORT int fstat64(int number, struct stat64 *status)
{
    return unless_hidden(number, NEXT(fstat64)(number, status));
}

#define DEFINE_FCNTL(name)                                                                         \
    GENC_EXPORT int name(int number, int command, ...)                                             \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, command);                                                                   \
        void *argument = va_arg(rest, void *);                                                     \
        va_end(rest);                                                                              \
        return kept_hides(number) ? refuse()                                                       \
                                  : unless_hidden(number, NEXT(name)(number, command, argument));  \
    }

DEFINE_FCNTL(fcntl)
DEFINE_FCNTL(fcntl64)

GENC_EXPORT int dup(int number)
{
    return kept_hides(number) ? refuse() : NEXT(dup)(number);
}

/* Closing no descriptor fails in the same way, and is still a cancellation point. */
GENC_EXPORT int close(int number)
{
    return NEXT(close)(kept_hides(number) ? -1 : number);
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
    return kept_hides((int)text_scan_number(&name, 10)) && lists_own_descriptors(folder);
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
