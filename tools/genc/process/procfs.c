#include "tools/genc/process/procfs.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>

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
