#include "tools/genc/process/procfs.h"

#include "format/request.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

/* Fields of /proc/PID/stat, as proc(5) numbers them. */
enum { FIELD_STATE = 3, FIELD_PARENT, FIELD_FLAGS = 9, FIELD_THREADS = 20, FIELD_START = 22 };
enum { FLAG_FORKED_WITHOUT_EXEC = 0x40 };

int procfs_open(pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", pid);
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

char *procfs_read(int folder, const char *path_format, ...)
{
    char path[64];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);

    bytes text = {0};
    if (bytes_read_file(&text, folder, path, SIZE_MAX))
        return text.items;
    free(text.items);
    return NULL;
}

static const char *field_of(const char *stat, int field)
{
    const char *at = stat ? strrchr(stat, ')') : NULL;
    for (int i = FIELD_STATE; at && i <= field; i++)
        at = strchr(at + 1, ' ');
    return at ? at + 1 : "";
}

static int64_t number_of(const char *stat, int field)
{
    return strtoll(field_of(stat, field), NULL, 10);
}

struct process_status procfs_status(pid_t pid)
{
    int folder = procfs_open(pid);
    char *stat = procfs_read(folder, "stat");
    struct process_status status = {
        .is_running =
            !strchr("ZX", *field_of(stat, FIELD_STATE)) || number_of(stat, FIELD_THREADS) > 1,
        .is_forked = number_of(stat, FIELD_FLAGS) & FLAG_FORKED_WITHOUT_EXEC,
        .is_copy = stat && strstr(stat, " (" REQUEST_COPY_NAME ") "),
        .parent = (pid_t)number_of(stat, FIELD_PARENT),
        .start_ticks = number_of(stat, FIELD_START),
    };
    free(stat);
    close(folder);
    return status;
}
