#include "tools/genc/symbols/binary.h"

#include "tools/genc/support/memory.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static const char system_debug_folder[] = "/usr/lib/debug";
static ARRAY(const char *) debug_folders;

/* What a file must match: the build id if there is one, or else a debug link's checksum. */
struct identity {
    const char *build_id;
    bool has_checksum;
    GElf_Word checksum;
};

void binary_add_debug_folder(const char *folder)
{
    ARRAY_PUSH(debug_folders, folder);
}

struct binary binary_open(const char *path)
{
    /* Paths come from snapshots, and merely opening a device or a pipe has effects. */
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return (struct binary){0};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return (struct binary){0};

    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    if (elf_kind(elf) == ELF_K_ELF)
        return (struct binary){elf, descriptor};
    elf_end(elf);
    close(descriptor);
    return (struct binary){0};
}

void binary_close(struct binary *binary)
{
    if (!binary->elf)
        return;
    elf_end(binary->elf);
    close(binary->descriptor);
    binary->elf = NULL;
}

char *binary_format_build_id(const unsigned char *bytes, size_t count)
{
    char *text = xcalloc(2 * count + 1, 1);
    for (size_t i = 0; i < count; i++)
        sprintf(text + 2 * i, "%02x", bytes[i]);
    return text;
}

static bool matches(Elf *elf, const struct identity *identity)
{
    if (!*identity->build_id && identity->has_checksum) {
        size_t file_bytes;
        const char *file = elf_rawfile(elf, &file_bytes);
        return file && libdeflate_crc32(0, file, file_bytes) == identity->checksum;
    }
    const void *bytes = NULL;
    ssize_t count = dwelf_elf_gnu_build_id(elf, &bytes);
    char *build_id = binary_format_build_id(bytes, count > 0 ? (size_t)count : 0);
    bool same = strcmp(build_id, identity->build_id) == 0;
    free(build_id);
    return same;
}

/* Does nothing once `found` is open. Frees `path`. */
static void try_path(struct binary *found, char *path, const struct identity *identity)
{
    if (!found->elf) {
        *found = binary_open(path);
        if (found->elf && !matches(found->elf, identity))
            binary_close(found);
    }
    free(path);
}

struct binary binary_open_module(const char *path, const char *build_id)
{
    struct identity identity = {.build_id = build_id};
    struct binary found = {0};
    try_path(&found, xstrdup(path), &identity);
    ARRAY_EACH (folder, debug_folders)
        try_path(&found, formatted("%s/%s", *folder, basename(path)), &identity);
    return found;
}

/* The places are those that gdb searches, and the user's folders by plain name. */
struct binary binary_open_debug(const char *path, const char *build_id, struct binary module)
{
    struct identity identity = {.build_id = build_id};
    const char *link = module.elf ? dwelf_elf_gnu_debuglink(module.elf, &identity.checksum) : NULL;
    identity.has_checksum = link;
    char *real = realpath(path, NULL);
    if (real)
        path = real;
    const char *name = basename(path);
    int home_bytes = (int)(name - path);

    struct binary found = {0};
    for (size_t i = 0; i <= debug_folders.count; i++) {
        const char *folder = i < debug_folders.count ? debug_folders.items[i] : system_debug_folder;
        if (*build_id) {
            try_path(&found,
                     formatted("%s/.build-id/%.2s/%s.debug", folder, build_id, build_id + 2),
                     &identity);
            try_path(&found, formatted("%s/%s.debug", folder, name), &identity);
            try_path(&found, formatted("%s/%s", folder, name), &identity);
        }
        if (link) {
            try_path(&found, formatted("%s/%.*s%s", folder, home_bytes, path, link), &identity);
            try_path(&found, formatted("%s/%s", folder, link), &identity);
        }
    }
    if (link) {
        try_path(&found, formatted("%.*s.debug/%s", home_bytes, path, link), &identity);
        try_path(&found, formatted("%.*s%s", home_bytes, path, link), &identity);
    }
    free(real);
    return found;
}
