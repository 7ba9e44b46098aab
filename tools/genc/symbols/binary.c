#include "tools/genc/symbols/binary.h"

#include "tools/genc/symbols/debuginfod.h"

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

/* Takes over the descriptor, which may be -1. */
static struct binary from_descriptor(int descriptor)
{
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

struct binary binary_open(const char *path)
{
    /* Paths come from snapshots, and merely opening a device or a pipe has effects. */
    struct stat status;
    bool is_regular = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    return from_descriptor(is_regular ? open(path, O_RDONLY | O_CLOEXEC) : -1);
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

static struct binary if_matching(struct binary binary, const struct identity *identity)
{
    if (binary.elf && !matches(binary.elf, identity))
        binary_close(&binary);
    return binary;
}

/* Does nothing once `found` is open. Frees `path`. */
static void try_path(struct binary *found, char *path, const struct identity *identity)
{
    if (!found->elf)
        *found = if_matching(binary_open(path), identity);
    free(path);
}

/* The places are those that gdb searches in a debug folder, and the folder itself by plain name. */
static void try_debug_folder(struct binary *found, const char *folder, const char *path,
                             const char *link, const struct identity *identity)
{
    const char *id = identity->build_id, *name = basename(path);
    if (*id) {
        try_path(found, formatted("%s/.build-id/%.2s/%s.debug", folder, id, id + 2), identity);
        try_path(found, formatted("%s/%s.debug", folder, name), identity);
        try_path(found, formatted("%s/%s", folder, name), identity);
    }
    if (link) {
        try_path(found, formatted("%s/%.*s%s", folder, (int)(name - path), path, link), identity);
        try_path(found, formatted("%s/%s", folder, link), identity);
    }
}

/* `root` is "", or the root folder of a process. */
static void find_debug_file(struct binary_files *files, const char *root, const char *path,
                            const char *build_id)
{
    struct identity identity = {.build_id = build_id};
    Elf *module = files->module.elf;
    const char *link = module ? dwelf_elf_gnu_debuglink(module, &identity.checksum) : NULL;
    identity.has_checksum = link;
    char *real = *root ? NULL : realpath(path, NULL);
    path = real ?: path;
    char *system = formatted("%s%s", root, system_debug_folder);
    ARRAY_EACH (folder, debug_folders)
        try_debug_folder(&files->debug, *folder, path, link, &identity);
    try_debug_folder(&files->debug, system, path, link, &identity);
    if (link) {
        int home = (int)(basename(path) - path);
        try_path(&files->debug, formatted("%s%.*s.debug/%s", root, home, path, link), &identity);
        try_path(&files->debug, formatted("%s%.*s%s", root, home, path, link), &identity);
    }
    free(system);
    free(real);
}

static void find_through_process(struct binary_files *files, const char *path, const char *build_id,
                                 struct loading loading)
{
    struct identity identity = {.build_id = build_id};
    struct running_files running = running_find(loading);
    ARRAY_EACH (mapped, running.mapped)
        try_path(&files->module, xstrdup(*mapped), &identity);
    ARRAY_EACH (root, running.roots) {
        try_path(&files->module, formatted("%s%s", *root, path), &identity);
        find_debug_file(files, *root, path, build_id);
    }
    running_free(&running);
}

static bool has_dwarf(Elf *elf)
{
    size_t names;
    GElf_Shdr header;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) &&
            strcmp(elf_strptr(elf, names, header.sh_name) ?: "", ".debug_info") == 0)
            return true;
    return false;
}

struct binary_files binary_find(const char *path, const char *build_id, struct loading loading)
{
    struct identity identity = {.build_id = build_id};
    struct binary_files files = {0};
    /* Without a build id, only the process can tell its own file from one that took its place. */
    if (*build_id)
        try_path(&files.module, xstrdup(path), &identity);
    if (!files.module.elf && path[0] == '/')
        find_through_process(&files, path, build_id, loading);
    if (!*build_id)
        try_path(&files.module, xstrdup(path), &identity);
    ARRAY_EACH (folder, debug_folders)
        try_path(&files.module, formatted("%s/%s", *folder, basename(path)), &identity);
    find_debug_file(&files, "", path, build_id);

    if (!files.debug.elf && !has_dwarf(files.module.elf))
        files.debug = if_matching(from_descriptor(debuginfod_open(build_id, true)), &identity);
    if (!files.debug.elf && !files.module.elf)
        files.module = if_matching(from_descriptor(debuginfod_open(build_id, false)), &identity);
    return files;
}
