#include "tools/genc/symbols/source.h"

#include "tools/genc/symbols/extents.h"
#include "tools/genc/symbols/sections.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>

enum { MAX_NESTING = 512 };
#define NO_CALLER SIZE_MAX

/* A function's body, or a copy of it that was inlined into `caller`. */
struct scope {
    Dwarf_Die entry;
    size_t caller;
};

struct unit {
    Dwarf_Die entry;
    ARRAY(struct scope) scopes;
    extents code;
};

struct source {
    Dwarf *dwarf;
    section_buffers buffers;
    htab_t units;
    bool listed;
    ARRAY(Dwarf_Die) listed_units;
    extents listed_code;
};

static hashval_t unit_hash(const void *unit)
{
    return htab_hash_pointer(((const struct unit *)unit)->entry.addr);
}

static int unit_equal(const void *a, const void *b)
{
    return ((const struct unit *)a)->entry.addr == ((const struct unit *)b)->entry.addr;
}

static void unit_free(void *item)
{
    struct unit *unit = item;
    free(unit->scopes.items);
    free(unit->code.items);
    free(unit);
}

struct source *source_open(Elf *elf)
{
    if (!elf)
        return NULL;
    struct source *source = XCNEW(struct source);
    source->units = htab_create(0, unit_hash, unit_equal, unit_free);
    sections_prepare(elf, &source->buffers);
    source->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    Dwarf_CU *first;
    if (dwarf_get_units(source->dwarf, NULL, &first, NULL, NULL, NULL, NULL) == 0)
        return source;
    source_close(source);
    return NULL;
}

void source_close(struct source *source)
{
    if (!source)
        return;
    htab_delete(source->units);
    free(source->listed_units.items);
    free(source->listed_code.items);
    dwarf_end(source->dwarf);
    sections_free(&source->buffers);
    free(source);
}

/* Returns whether the entry has any code. The linker leaves discarded functions at address 0. */
static bool add_code(extents *code, Dwarf_Die *entry, int rank, size_t value)
{
    size_t before = code->count;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(entry, next, &base, &start, &end)) > 0;)
        if (start && start < end)
            ARRAY_PUSH(*code, (struct extent){start, end, rank, value, NULL});
    return code->count > before;
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_NESTING */
static void add_scopes(struct unit *unit, Dwarf_Die *parent, size_t caller, int depth)
{
    Dwarf_Die entry;
    if (depth > MAX_NESTING || dwarf_child(parent, &entry) != 0)
        return;
    do {
        int tag = dwarf_tag(&entry);
        size_t inner = caller;
        if ((tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) &&
            add_code(&unit->code, &entry, depth, unit->scopes.count)) {
            inner = unit->scopes.count;
            ARRAY_PUSH(unit->scopes,
                       (struct scope){entry, tag == DW_TAG_subprogram ? NO_CALLER : caller});
        }
        add_scopes(unit, &entry, inner, depth + 1);
    } while (dwarf_siblingof(&entry, &entry) == 0);
}

/* clang writes no .debug_aranges, which is all that dwarf_addrdie() reads. */
static bool find_unit_entry(struct source *source, uint64_t address, Dwarf_Die *entry)
{
    if (dwarf_addrdie(source->dwarf, address, entry) && dwarf_haspc(entry, address) > 0)
        return true;
    if (!source->listed) {
        source->listed = true;
        for (Dwarf_CU *unit = NULL;
             dwarf_get_units(source->dwarf, unit, &unit, NULL, NULL, entry, NULL) == 0;)
            if (add_code(&source->listed_code, entry, 0, source->listed_units.count))
                ARRAY_PUSH(source->listed_units, *entry);
        extents_index(&source->listed_code);
    }
    const struct extent *found = extents_find(&source->listed_code, address);
    if (found)
        *entry = source->listed_units.items[found->value];
    return found;
}

static struct unit *find_unit(struct source *source, uint64_t address)
{
    struct unit key = {0};
    if (!find_unit_entry(source, address, &key.entry))
        return NULL;
    void **slot = htab_find_slot(source->units, &key, INSERT);
    if (!*slot) {
        struct unit *unit = *slot = xmemdup(&key, sizeof key, sizeof key);
        /* Under -gsplit-dwarf the functions are in a .dwo file. */
        Dwarf_Die split = {0};
        dwarf_cu_info(unit->entry.cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
        add_scopes(unit, split.addr ? &split : &unit->entry, NO_CALLER, 0);
        extents_index(&unit->code);
    }
    return *slot;
}

static const char *text_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static Dwarf_Word number_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(entry, name, &attribute), &number);
    return number;
}

void source_find(struct source *source, uint64_t address, source_positions *positions)
{
    struct unit *unit = find_unit(source, address);
    if (!unit)
        return;
    Dwarf_Files *files = NULL;
    dwarf_getsrcfiles(&unit->entry, &files, NULL);
    Dwarf_Line *row = dwarf_getsrc_die(&unit->entry, address);
    int line = 0;
    dwarf_lineno(row, &line);
    struct source_position position = {.folder = text_of(&unit->entry, DW_AT_comp_dir),
                                       .file = dwarf_linesrc(row, NULL, NULL),
                                       .line = (unsigned)line};

    const struct extent *code = extents_find(&unit->code, address);
    if (!code)
        ARRAY_PUSH(*positions, position);
    for (size_t i = code ? code->value : NO_CALLER; i != NO_CALLER;) {
        struct scope *scope = &unit->scopes.items[i];
        position.name = text_of(&scope->entry, DW_AT_name);
        position.linkage_name = text_of(&scope->entry, DW_AT_linkage_name);
        if (!position.linkage_name)
            position.linkage_name = text_of(&scope->entry, DW_AT_MIPS_linkage_name);
        ARRAY_PUSH(*positions, position);
        position.file = dwarf_filesrc(files, number_of(&scope->entry, DW_AT_call_file), NULL, NULL);
        position.line = (unsigned)number_of(&scope->entry, DW_AT_call_line);
        i = scope->caller;
    }
}
