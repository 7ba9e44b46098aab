#include "tools/genc/symbols/callee.h"

#include <stdbool.h>
#include <string.h>

enum { DISTANCE_BYTES = 4, JUMPS_MAX = 4 };

static const char *in_family(const char *name)
{
    static const char *const names[] = {"malloc",        "calloc",         "realloc",
                                        "reallocarray",  "memalign",       "valloc",
                                        "aligned_alloc", "posix_memalign", "pvalloc"};
    for (size_t i = 0; name && i < ARRAY_SIZE(names); i++)
        if (strcmp(name, names[i]) == 0)
            return names[i];
    return NULL;
}

static void read_relocations(struct callees *callees, Elf_Data *relocations, Elf_Scn *table)
{
    GElf_Shdr header;
    if (!gelf_getshdr(table, &header))
        return;
    Elf_Data *symbols = elf_getdata(table, NULL);
    GElf_Rela each;
    for (int i = 0; gelf_getrela(relocations, i, &each); i++) {
        uint64_t type = GELF_R_TYPE(each.r_info);
        GElf_Sym symbol;
        if ((type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) ||
            !gelf_getsym(symbols, (int)GELF_R_SYM(each.r_info), &symbol))
            continue;
        const char *name = in_family(elf_strptr(callees->elf, header.sh_link, symbol.st_name));
        if (name)
            ARRAY_PUSH(callees->slots, (struct callee_slot){each.r_offset, name});
    }
}

void callees_read(struct callees *callees, Elf *elf)
{
    callees->elf = elf;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA)
            read_relocations(callees, elf_getdata(section, NULL), elf_getscn(elf, header.sh_link));
    }
}

void callees_free(struct callees *callees)
{
    free(callees->slots.items);
}

/* NULL unless the file holds all of it. */
static const char *code_at(Elf *elf, uint64_t address, size_t count)
{
    size_t file_bytes = 0;
    const char *file = elf_rawfile(elf, &file_bytes);
    GElf_Phdr segment;
    for (int i = 0; file && gelf_getphdr(elf, i, &segment); i++) {
        uint64_t inside = address - segment.p_vaddr, offset = segment.p_offset + inside;
        if (segment.p_type == PT_LOAD && inside < segment.p_filesz && offset < file_bytes &&
            count <= file_bytes - offset)
            return file + offset;
    }
    return NULL;
}

/* If an instruction with this opcode and a four-byte operand is at `*at`, moves to where the
 * operand leads from its end. */
static bool follow(Elf *elf, uint64_t *at, const char *opcode)
{
    size_t length = strlen(opcode);
    const char *code = code_at(elf, *at, length + DISTANCE_BYTES);
    if (!code || memcmp(code, opcode, length) != 0)
        return false;
    int32_t distance;
    memcpy(&distance, code + length, sizeof distance);
    *at += length + DISTANCE_BYTES + (uint64_t)(int64_t)distance;
    return true;
}

static void skip(Elf *elf, uint64_t *at, const char *opcode, size_t operand_bytes)
{
    size_t length = strlen(opcode);
    const char *code = code_at(elf, *at, length);
    if (code && memcmp(code, opcode, length) == 0)
        *at += length + operand_bytes;
}

/* The slot that the call goes through, at once or by way of bare jumps and a PLT entry; or 0. */
static uint64_t slot_of_call(Elf *elf, uint64_t end)
{
    uint64_t at = end - 2 - DISTANCE_BYTES;
    if (follow(elf, &at, "\xff\x15")) /* call *slot */
        return at;
    at++;
    bool goes_on = follow(elf, &at, "\xe8"); /* call */
    for (int i = 0; goes_on && i < JUMPS_MAX; i++) {
        skip(elf, &at, "\xf3\x0f\x1e\xfa", 0); /* endbr64 */
        skip(elf, &at, "\x41\xbb", 4);         /* mold's mov to r11d */
        skip(elf, &at, "\xf2", 0);             /* bnd */
        if (follow(elf, &at, "\xff\x25"))      /* jmp *slot */
            return at;
        goes_on = follow(elf, &at, "\xe9"); /* jmp */
    }
    return 0;
}

const char *callees_find(const struct callees *callees, uint64_t address)
{
    uint64_t wanted = callees->slots.count ? slot_of_call(callees->elf, address + 1) : 0;
    ARRAY_EACH (slot, callees->slots)
        if (slot->address == wanted)
            return slot->name;
    return NULL;
}
