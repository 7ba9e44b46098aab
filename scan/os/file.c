#include "scan/os/file.h"

#include "base/range.h"
#include "base/sys.h"

#include <fcntl.h>

long file_open(const char *path)
{
    return sys_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
}

long file_read(long descriptor, struct byte_array *text)
{
    for (text->count = 0; ARRAY_RESERVE(text, text->count + PAGE_BYTES);) {
        char *end = text->items + text->count;
        long got =
            sys_call(SYS_pread64, descriptor, end, text->capacity - text->count - 1, text->count);
        if (got <= 0) {
            *end = '\0';
            return got < 0 ? got : (long)text->count;
        }
        text->count += (size_t)got;
    }
    return -ENOMEM;
}
