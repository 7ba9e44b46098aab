#include "tools/genc/symbols/running.h"

#include "tools/genc/support/bytes.h"
#include "tools/genc/support/strings.h"

#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

struct known_process {
    uint32_t pid;       /* here */
    uint32_t inner_pid; /* in its own namespace */
};

static char *read_text(char *path)
{
    bytes text = {0};
    if (!bytes_read_file(&text, AT_FDCWD, path, SIZE_MAX))
        ARRAY_PUSH(text, '\0');
    free(path);
    return text.items;
}

static struct known_process identify(const char *folder)
{
    struct known_process process = {.pid = (uint32_t)strtoul(basename(folder), NULL, 10)};
    process.inner_pid = process.pid;
    char *status = read_text(formatted("%s/status", folder));
    for (char *rest = status, *line; (line = string_take_line(&rest));)
        if (string_starts(line, "NSpid:\t"))
            process.inner_pid = (uint32_t)strtoul(strrchr(line, '\t'), NULL, 10);
    free(status);
    return process;
}

/* Anyone may follow exe, but map_files needs a capability. */
static void add_links(struct running_files *files, uint32_t pid, char *mapping)
{
    char program[PATH_MAX] = "", *exe = formatted("/proc/%" PRIu32 "/exe", pid);
    const char *path = strchr(mapping, '/');
    if (readlink(exe, program, sizeof program - 1) > 0 && strcmp(program, path) == 0)
        ARRAY_PUSH(files->mapped, exe);
    else
        free(exe);
    uint64_t start = strtoull(mapping, &mapping, 16), end = strtoull(mapping + 1, NULL, 16);
    ARRAY_PUSH(files->mapped,
               formatted("/proc/%" PRIu32 "/map_files/%" PRIx64 "-%" PRIx64, pid, start, end));
    ARRAY_PUSH(files->roots, formatted("/proc/%" PRIu32 "/root", pid));
}

struct running_files running_find(struct loading loading)
{
    static ARRAY(struct known_process) processes;
    glob_t folders;
    if (!processes.count && glob("/proc/[0-9]*", GLOB_NOSORT, NULL, &folders) == 0) {
        for (size_t i = 0; i < folders.gl_pathc; i++)
            ARRAY_PUSH(processes, identify(folders.gl_pathv[i]));
        globfree(&folders);
    }

    struct running_files files = {0};
    ARRAY_EACH (process, processes) {
        if (process->inner_pid != loading.pid)
            continue;
        char *maps = read_text(formatted("/proc/%" PRIu32 "/maps", process->pid));
        for (char *rest = maps, *line; (line = string_take_line(&rest));)
            if (strtoull(line, NULL, 16) == loading.start && strchr(line, '/'))
                add_links(&files, process->pid, line);
        free(maps);
    }
    return files;
}

void running_free(struct running_files *files)
{
    ARRAY_EACH (path, files->mapped)
        free(*path);
    ARRAY_EACH (path, files->roots)
        free(*path);
    free(files->mapped.items);
    free(files->roots.items);
}
