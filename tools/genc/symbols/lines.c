#include "tools/genc/symbols/lines.h"

#include "tools/genc/support/bytes.h"
#include "tools/genc/support/hash.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/stat.h>

enum { MAX_SOURCE_BYTES = 64 << 20 };

struct source_file {
    char *path;
    ARRAY(uint64_t) hashes;
};

static int has_path(const void *file, const void *path)
{
    return strcmp(((const struct source_file *)file)->path, path) == 0;
}

static hashval_t file_hash(const void *file)
{
    return htab_hash_string(((const struct source_file *)file)->path);
}

static struct source_file *read_source(const char *path)
{
    struct source_file *file = XCNEW(struct source_file);
    file->path = xstrdup(path);
    /* Paths come from debug information, and merely opening a device or a pipe has effects. */
    struct stat status;
    bytes text = {0};
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size <= MAX_SOURCE_BYTES)
        bytes_read_file(&text, AT_FDCWD, path, (size_t)status.st_size);
    uint64_t hash = 1;
    ARRAY_EACH (byte, text) {
        if (!isspace((unsigned char)*byte))
            hash = hash_text(hash, byte, 1);
        if (*byte == '\n' || byte == &text.items[text.count - 1]) {
            ARRAY_PUSH(file->hashes, hash);
            hash = 1;
        }
    }
    free(text.items);
    return file;
}

uint64_t lines_hash(const char *path, unsigned line)
{
    static htab_t files;
    if (!path || path[0] != '/' || !line)
        return 0;
    if (!files)
        files = htab_create(0, file_hash, has_path, NULL);
    void **slot = htab_find_slot_with_hash(files, path, htab_hash_string(path), INSERT);
    if (!*slot)
        *slot = read_source(path);
    const struct source_file *file = *slot;
    return line <= file->hashes.count ? file->hashes.items[line - 1] : 0;
}
