#include "tools/genc/support/bytes.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { READ_BYTES = 4096 };

static void reserve(bytes *all, size_t count)
{
    if (all->capacity - all->count >= count)
        return;
    all->capacity = 2 * all->count + count;
    all->items = xrealloc(all->items, all->capacity);
}

void bytes_append(bytes *all, const void *more, size_t count)
{
    reserve(all, count + 1);
    if (count)
        memcpy(all->items + all->count, more, count);
    all->count += count;
}

bool bytes_read(bytes *all, int descriptor, size_t limit)
{
    for (;;) {
        reserve(all, READ_BYTES);
        all->items[all->count] = '\0';
        if (all->count >= limit)
            return true;
        size_t room = all->capacity - all->count - 1, wanted = limit - all->count;
        ssize_t count = read(descriptor, all->items + all->count, room < wanted ? room : wanted);
        if (count > 0)
            all->count += (size_t)count;
        else if (count == 0 || errno != EINTR)
            return count == 0;
    }
}

bool bytes_read_file(bytes *all, int folder, const char *path, size_t limit)
{
    int descriptor = openat(folder, path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    bool done = bytes_read(all, descriptor, limit);
    close(descriptor);
    return done;
}
