#include "tools/genc/support/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

const char *folder_for_scratch(void)
{
    const char *chosen = getenv("TMPDIR");
    return chosen && chosen[0] == '/' ? chosen : "/tmp";
}

/* NOLINTNEXTLINE(misc-no-recursion): `levels` bounds it */
static void empty(int parent, const char *path, int levels)
{
    int descriptor = openat(parent, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = descriptor < 0 ? NULL : fdopendir(descriptor);
    if (!folder)
        return;
    for (struct dirent *entry; (entry = readdir(folder));)
        if (unlinkat(descriptor, entry->d_name, 0) != 0 && levels > 1 && entry->d_name[0] != '.') {
            empty(descriptor, entry->d_name, levels - 1);
            unlinkat(descriptor, entry->d_name, AT_REMOVEDIR);
        }
    closedir(folder);
}

void folder_empty(const char *path)
{
    empty(AT_FDCWD, path, 2);
}
