#include "scan/os/cgroup.h"

#include "base/text.h"
#include "scan/os/descriptor.h"

#include <string.h>

static char *read_file(const char *folder, size_t folder_length, const char *name)
{
    static struct byte_array text;
    char path[PATH_MAX];
    text_format(path, sizeof path, "%.*s/%s", (int)folder_length, folder, name);
    return descriptor_read(path, &text) > 0 ? text.items : NULL;
}

static bool lists(char *names, const char *controller)
{
    for (const char *name; (name = strsep(&names, ","));)
        if (strcmp(name, controller) == 0)
            return true;
    return false;
}

/* Lines are id:controllers:path. Version 2 names no controllers, and yields to version 1. */
static bool find_path(struct cgroup *cgroup, char *rest, const char *controller,
                      char path[PATH_MAX])
{
    bool found = false;
    cgroup->version_1 = false;
    for (char *line; rest && !cgroup->version_1 && (line = text_cut_line(&rest));) {
        strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        if (!line || (*controllers && !lists(controllers, controller)))
            continue;
        found = true;
        cgroup->version_1 = *controllers != '\0';
        text_format(path, PATH_MAX, "%s", strcmp(line, "/") == 0 ? "" : line);
    }
    return found;
}

/* mountinfo writes a blank or a backslash as a backslash and three octal digits. */
static char *unescape(char *path)
{
    char *to = path;
    for (const char *from = path; *from; from++) {
        if (*from == '\\' && strspn(from + 1, "01234567") >= 3) {
            *to++ = (char)((from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0'));
            from += 3;
        } else {
            *to++ = *from;
        }
    }
    *to = '\0';
    return path;
}

/* Lines are: id parent device root mount-point options... - type source options.
 * A later mount may cover an earlier one. */
static void find_folder(struct cgroup *cgroup, char *rest, const char *controller, const char *path)
{
    for (char *line; rest && (line = text_cut_line(&rest));) {
        char *tail = strstr(line, cgroup->version_1 ? " - cgroup " : " - cgroup2 ");
        if (!tail || (cgroup->version_1 && !lists(strrchr(tail, ' ') + 1, controller)))
            continue;
        char *fields[5] = {0};
        for (size_t i = 0; i < GENC_COUNT(fields); i++)
            fields[i] = strsep(&line, " ");
        if (!line)
            continue;
        const char *below =
            text_after(path, strcmp(fields[3], "/") != 0 ? unescape(fields[3]) : "");
        if (!below || (*below && *below != '/'))
            continue;
        cgroup->mount_length = strlen(unescape(fields[4]));
        text_format(cgroup->folder, sizeof cgroup->folder, "%s%s", fields[4], below);
    }
}

size_t cgroup_find(struct cgroup *cgroup, const char *proc, const char *controller)
{
    char path[PATH_MAX];
    cgroup->folder[0] = '\0';
    if (find_path(cgroup, read_file(proc, strlen(proc), "cgroup"), controller, path))
        find_folder(cgroup, read_file(proc, strlen(proc), "mountinfo"), controller, path);
    return strlen(cgroup->folder);
}

size_t cgroup_parent(const struct cgroup *cgroup, size_t level)
{
    while (level-- > cgroup->mount_length)
        if (cgroup->folder[level] == '/')
            return level;
    return 0;
}

const char *cgroup_read(const struct cgroup *cgroup, size_t level, const char *name)
{
    return read_file(cgroup->folder, level, name);
}
