#include "tools/genc/process/program.h"

#include "tools/genc/support/bytes.h"
#include "tools/genc/support/fail.h"
#include "tools/genc/symbols/binary.h"

#include <fcntl.h>
#include <link.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

/* The kernel's limits for #! lines. */
enum { MAX_INTERPRETERS = 4, FIRST_LINE_BYTES = 256 };

/* This command's own ELF header, which the linker defines. */
extern const ElfW(Ehdr) __ehdr_start;

static bool is_executable(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

char *program_find(const char *name)
{
    if (strchr(name, '/'))
        return xstrdup(name);
    for (const char *entry = getenv("PATH") ?: "/bin:/usr/bin";; entry++) {
        int length = (int)strcspn(entry, ":");
        char *path = formatted("%.*s%s%s", length, entry, length ? "/" : "", name);
        if (is_executable(path))
            return path;
        free(path);
        entry += length;
        if (!*entry)
            return NULL;
    }
}

/* NULL unless the file is a script. */
static char *interpreter_of(const char *path)
{
    bytes start = {0};
    char *interpreter = NULL;
    if (is_executable(path) && bytes_read_file(&start, AT_FDCWD, path, FIRST_LINE_BYTES) &&
        strncmp(start.items, "#!", 2) == 0) {
        const char *word = start.items + 2 + strspn(start.items + 2, " \t");
        interpreter = xstrndup(word, strcspn(word, " \t\n"));
    }
    free(start.items);
    return interpreter;
}

/* The loader ignores LD_PRELOAD only if the exec really changes the process's privileges. */
static const char *privilege_obstacle(const char *path)
{
    struct stat status;
    struct statvfs mount;
    if (stat(path, &status) != 0)
        return NULL;
    const char *obstacle = NULL;
    if ((status.st_mode & S_ISUID) && status.st_uid != getuid())
        obstacle = "is setuid";
    else if ((status.st_mode & S_ISGID) && (status.st_mode & S_IXGRP) && status.st_gid != getgid())
        obstacle = "is setgid";
    else if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
        obstacle = "has file capabilities";
    if (obstacle && (prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1 ||
                     (statvfs(path, &mount) == 0 && (mount.f_flag & ST_NOSUID))))
        return NULL;
    return obstacle;
}

static bool has_loader(Elf *elf)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_INTERP)
            return true;
    return false;
}

/* A program's own symbols come before those of any preloaded library. */
static bool exports_malloc(Elf *elf)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNSYM)
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int i = 0; gelf_getsym(data, i, &symbol); i++)
            if (symbol.st_shndx != SHN_UNDEF &&
                strcmp(elf_strptr(elf, header.sh_link, symbol.st_name) ?: "", "malloc") == 0)
                return true;
    }
    return false;
}

static const char *linking_obstacle(const char *path)
{
    struct binary program = binary_open(path);
    GElf_Ehdr header;
    const char *obstacle = NULL;
    bool is_loader = strncmp(basename(path), "ld-", 3) == 0 || strcmp(basename(path), "ld.so") == 0;
    if (!gelf_getehdr(program.elf, &header) || is_loader)
        obstacle = NULL;
    else if (header.e_machine != __ehdr_start.e_machine ||
             header.e_ident[EI_CLASS] != __ehdr_start.e_ident[EI_CLASS])
        obstacle = "is built for another architecture";
    else if (!has_loader(program.elf))
        obstacle = "is statically linked";
    else if (exports_malloc(program.elf))
        obstacle = "defines its own malloc";
    binary_close(&program);
    return obstacle;
}

void program_warn_if_closed(const char *name)
{
    char *path = program_find(name);
    if (!path)
        return;
    char *interpreter;
    for (int i = 0; i < MAX_INTERPRETERS && (interpreter = interpreter_of(path)); i++) {
        free(path);
        path = interpreter;
    }
    const char *obstacle = privilege_obstacle(path) ?: linking_obstacle(path);
    if (obstacle)
        notice("%s %s, so preloading cannot replace its allocator", path, obstacle);
    free(path);
}
