#include "gc/observe/report/own_rules.h"

#include "base/sys.h"
#include "scan/os/descriptor.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): LeakSanitizer's names */
__attribute__((weak, visibility("default"))) const char *__lsan_default_suppressions(void);
__attribute__((weak, visibility("default"))) int __lsan_is_turned_off(void);
/* NOLINTEND(bugprone-reserved-identifier) */

static const char *(*get_rules)(void);
static int (*is_turned_off)(void);

static bool fits(size_t file_bytes, uint64_t offset, uint64_t bytes)
{
    return offset <= file_bytes && bytes <= file_bytes - offset;
}

static void search_table(const char *file, const ElfW(Shdr) * table, const ElfW(Shdr) * names)
{
    const ElfW(Sym) *symbols = (const void *)(file + table->sh_offset);
    for (size_t i = 0; i < table->sh_size / sizeof *symbols; i++) {
        const ElfW(Sym) *symbol = &symbols[i];
        if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_UNDEF ||
            symbol->st_name >= names->sh_size)
            continue;
        const char *name = file + names->sh_offset + symbol->st_name;
        size_t room = names->sh_size - symbol->st_name;
        uintptr_t address = _r_debug.r_map->l_addr + symbol->st_value;
        if (strncmp(name, "__lsan_default_suppressions", room) == 0 && strnlen(name, room) < room)
            get_rules = (const char *(*)(void))address;
        if (strncmp(name, "__lsan_is_turned_off", room) == 0 && strnlen(name, room) < room)
            is_turned_off = (int (*)(void))address;
    }
}

/* A program that was linked with no sanitizer does not export them. The private libelf is not used,
 * since loading it would cost each short process that leaks more than its whole check. */
static void search_program(void *unused)
{
    (void)unused;
    long descriptor = sys_call(SYS_openat, AT_FDCWD, "/proc/self/exe", O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return;
    size_t bytes = (size_t)sys_call(SYS_lseek, descriptor, 0, SEEK_END);
    long mapped = sys_call(SYS_mmap, 0, bytes, PROT_READ, MAP_PRIVATE, descriptor, 0);
    sys_call(SYS_close, descriptor);
    if (sys_failed(mapped))
        return;
    const char *file = (const char *)mapped;
    const ElfW(Ehdr) *header = (const void *)file;
    const ElfW(Shdr) *sections = (const void *)(file + header->e_shoff);
    size_t count =
        fits(bytes, header->e_shoff, header->e_shnum * sizeof *sections) ? header->e_shnum : 0;
    for (const ElfW(Shdr) *table = sections; table < sections + count; table++)
        if (table->sh_type == SHT_SYMTAB && table->sh_link < count &&
            fits(bytes, table->sh_offset, table->sh_size) &&
            fits(bytes, sections[table->sh_link].sh_offset, sections[table->sh_link].sh_size))
            search_table(file, table, &sections[table->sh_link]);
    sys_call(SYS_munmap, mapped, bytes);
}

const char *own_rules_get(void)
{
    static bool has_searched;
    if (!has_searched) {
        has_searched = true;
        get_rules = __lsan_default_suppressions;
        is_turned_off = __lsan_is_turned_off;
        descriptor_aside(search_program, NULL);
    }
    if (is_turned_off && is_turned_off())
        return "leak:*";
    const char *rules = get_rules ? get_rules() : NULL;
    return rules ? rules : "";
}
