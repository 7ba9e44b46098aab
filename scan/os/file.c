#include "scan/os/file.h"

#include "base/range.h"
#include "base/sys.h"

#include <fcntl.h>

long file_open(const char *path)
{
    return sys_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
}

long file_read(long descriptor, struct own_buffer *text)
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
