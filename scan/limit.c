#include "scan/limit.h"

#include "base/sys.h"
#include "base/text.h"
#include "scan/descriptor.h"

#include <limits.h>
#include <string.h>

/* A process can be moved to another cgroup, and limits can change, but both are rare. */
#define LOOK_AGAIN_NS NS_PER_S

/* Version 1 writes "no limit" as a number near 2^63. */
#define NO_LIMIT ((size_t)1 << 62)

enum { LIMITED_LEVELS = 8 };

struct dialect {
    const char *limits[2];
    const char *usage;
    const char *cache[2]; /* labels in memory.stat */
};

static const struct dialect version_1 = {{"memory.limit_in_bytes"},
                                         "memory.usage_in_bytes",
                                         {"total_inactive_file ", "total_active_file "}};
static const struct dialect version_2 = {
    {"memory.max", "memory.high"}, "memory.current", {"inactive_file ", "active_file "}};

struct limit_source {
    const struct dialect *dialect;
    uint64_t found_ns;
    /* The cgroup's folder. An ancestor's is a prefix of it. */
    char folder[PATH_MAX];
    struct level {
        size_t folder_length, limit_bytes;
    } levels[LIMITED_LEVELS];
    size_t level_count;
};

static struct own_buffer text;

static char *read_file(const char *folder, size_t folder_length, const char *name)
{
    char path[PATH_MAX];
    text_format(path, sizeof path, "%.*s/%s", (int)folder_length, folder, name);
    return descriptor_read(path, &text) > 0 ? text.data : NULL;
}

static size_t number_or(const char *digits, size_t otherwise)
{
    if (!digits || (digits += strspn(digits, " \t"), *digits < '0' || *digits > '9'))
        return otherwise;
    return text_scan_number(&digits, 10);
}

static bool lists_memory(char *names)
{
    for (const char *name; (name = strsep(&names, ","));)
        if (strcmp(name, "memory") == 0)
            return true;
    return false;
}

/* Lines are id:controllers:path. Version 2 has no controllers, and yields to version 1. */
static const struct dialect *find_cgroup(char *rest, char path[PATH_MAX])
{
    const struct dialect *dialect = NULL;
    for (char *line; rest && dialect != &version_1 && (line = text_cut_line(&rest));) {
        strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        if (!line || (*controllers && !lists_memory(controllers)))
            continue;
        dialect = *controllers ? &version_1 : &version_2;
        text_format(path, PATH_MAX, "%s", strcmp(line, "/") == 0 ? "" : line);
    }
    return dialect;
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
 * Sets the folder, and returns the length of its mount point; 0 if there is none. */
static size_t find_folder(struct limit_source *source, char *rest, const char *path)
{
    size_t mount_length = 0;
    for (char *line; rest && (line = text_cut_line(&rest));) {
        char *tail = strstr(line, source->dialect == &version_1 ? " - cgroup " : " - cgroup2 ");
        if (!tail || (source->dialect == &version_1 && !lists_memory(strrchr(tail, ' ') + 1)))
            continue;
        char *fields[5] = {0};
        for (size_t i = 0; i < GENC_COUNT(fields); i++)
            fields[i] = strsep(&line, " ");
        if (!line)
            continue;
        const char *below = text_after(path, strcmp(fields[3], "/") ? unescape(fields[3]) : "");
        if (!below || (*below && *below != '/'))
            continue;
        /* A later mount may cover an earlier one. */
        mount_length = strlen(unescape(fields[4]));
        text_format(source->folder, sizeof source->folder, "%s%s", fields[4], below);
    }
    return mount_length;
}

static void find_levels(struct limit_source *source, const char *proc)
{
    char path[PATH_MAX];
    source->level_count = 0;
    source->dialect = find_cgroup(read_file(proc, strlen(proc), "cgroup"), path);
    if (!source->dialect)
        return;
    size_t mount_length = find_folder(source, read_file(proc, strlen(proc), "mountinfo"), path);
    const char *folder = source->folder;
    for (size_t length = strlen(folder); mount_length && length >= mount_length; length--) {
        if (folder[length] && folder[length] != '/')
            continue;
        size_t limit_bytes = NO_LIMIT;
        for (size_t i = 0; i < 2 && source->dialect->limits[i]; i++) {
            size_t bytes =
                number_or(read_file(folder, length, source->dialect->limits[i]), NO_LIMIT);
            limit_bytes = GENC_MIN(limit_bytes, bytes);
        }
        if (limit_bytes < NO_LIMIT && source->level_count < LIMITED_LEVELS)
            source->levels[source->level_count++] = (struct level){length, limit_bytes};
    }
}

static size_t headroom_of(const struct limit_source *source, struct level level)
{
    const struct dialect *dialect = source->dialect;
    size_t used = number_or(read_file(source->folder, level.folder_length, dialect->usage), 0);
    /* The statistics are slow to produce, and far from the limit they change no decision. */
    const char *statistics = used > level.limit_bytes / 4
                                 ? read_file(source->folder, level.folder_length, "memory.stat")
                                 : NULL;
    for (size_t i = 0; statistics && i < GENC_COUNT(dialect->cache); i++) {
        size_t cached = number_or(text_field(statistics, dialect->cache[i]), 0);
        used -= GENC_MIN(used, cached);
    }
    return level.limit_bytes - GENC_MIN(used, level.limit_bytes);
}

bool limit_read_from(const char *proc, struct memory_limit *out)
{
    static struct limit_source *source;
    if (!source && !(source = own_map(sizeof *source)))
        return false;
    uint64_t now_ns = sys_now_ns();
    if (!source->found_ns || now_ns - source->found_ns >= LOOK_AGAIN_NS) {
        find_levels(source, proc);
        source->found_ns = now_ns;
    }
    *out = (struct memory_limit){NO_LIMIT, NO_LIMIT};
    for (size_t i = 0; i < source->level_count; i++) {
        size_t headroom_bytes = headroom_of(source, source->levels[i]);
        out->limit_bytes = GENC_MIN(out->limit_bytes, source->levels[i].limit_bytes);
        out->headroom_bytes = GENC_MIN(out->headroom_bytes, headroom_bytes);
    }
    return source->level_count > 0;
}

bool limit_read(struct memory_limit *out)
{
    return limit_read_from("/proc/thread-self", out);
}
