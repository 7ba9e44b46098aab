#include "tools/genc/symbols/symbols.h"

#include "tools/genc/support/printable.h"
#include "tools/genc/symbols/binary.h"
#include "tools/genc/symbols/callee.h"
#include "tools/genc/symbols/shorten.h"
#include "tools/genc/symbols/source.h"
#include "tools/genc/symbols/symtab.h"

#include <libiberty/demangle.h>

struct symbols {
    const char *path;
    struct binary_files files;
    struct symtab table;
    struct callees callees;
    bool source_tried;
    struct source *source;
};

struct symbols *symbols_open(const char *path, const char *build_id, struct loading loading)
{
    struct symbols *symbols = XCNEW(struct symbols);
    symbols->path = path;
    symbols->files = binary_find(path, build_id, loading);
    symtab_read(&symbols->table, symbols->files.module.elf, symbols->files.debug.elf);
    callees_read(&symbols->callees, symbols->files.module.elf);
    return symbols;
}

void symbols_close(struct symbols *symbols)
{
    source_close(symbols->source);
    symtab_free(&symbols->table);
    callees_free(&symbols->callees);
    binary_close(&symbols->files.debug);
    binary_close(&symbols->files.module);
    free(symbols);
}

bool symbols_found_files(const struct symbols *symbols)
{
    return symbols->files.module.elf || symbols->files.debug.elf;
}

static struct source *source_of(struct symbols *symbols)
{
    if (!symbols->source_tried) {
        symbols->source_tried = true;
        symbols->source = source_open(symbols->files.module.elf);
        if (!symbols->source)
            symbols->source = source_open(symbols->files.debug.elf);
    }
    return symbols->source;
}

static char *made_printable(char *owned)
{
    char *text = printable(owned);
    free(owned);
    return text;
}

static bool is_mangled(const char *name)
{
    return name && name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

/* Without its version (strdup@@GLIBC_2.2.5) or the compiler's suffix (parse.constprop.0). */
static char *readable(const char *symbol)
{
    static const char *const suffixes[] = {"@@",          "@GLIBC",     ".cold",
                                           ".constprop.", ".isra.",     ".llvm.",
                                           ".localalias", ".lto_priv.", ".part."};
    if (!symbol)
        return NULL;
    char *bare = xstrdup(symbol);
    for (size_t i = 0; *bare && i < ARRAY_SIZE(suffixes); i++) {
        char *suffix = strstr(bare + 1, suffixes[i]);
        if (suffix)
            *suffix = '\0';
    }
    char *demangled = cplus_demangle(bare, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI);
    if (!demangled)
        return made_printable(bare);
    free(bare);
    return made_printable(demangled);
}

static bool is_startup(const char *symbol)
{
    static const char *const names[] = {
        "_start", "__libc_start_main", "__libc_start_call_main", "start_thread", "clone",
        "clone3", "__clone3"};
    size_t length = symbol ? strcspn(symbol, "@") : 0;
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        if (strlen(names[i]) == length && strncmp(names[i], symbol, length) == 0)
            return true;
    return false;
}

/* A mangled name says the most. Failing that, DWARF knows glibc's functions by their inner names,
 * and gcc's static C++ functions without their scope, so the symbol table comes first. */
static char *function_name(const struct source_position *position, const char *symbol)
{
    if (is_mangled(position->linkage_name))
        return readable(position->linkage_name);
    bool is_inner_name = position->name && (position->name[0] == '_' || position->linkage_name);
    if (symbol && (!position->name || is_inner_name || is_mangled(symbol)))
        return readable(symbol);
    return printable(position->name);
}

/* Distributions compile in relative folders, which lead nowhere on this machine. */
static char *file_name(const struct source_position *position)
{
    const char *file = position->file;
    if (!file)
        return NULL;
    bool is_in_folder = file[0] != '/' && position->folder && position->folder[0] == '/';
    char *path = is_in_folder ? formatted("%s/%s", position->folder, file) : xstrdup(file);
    char *direct = path[0] == '/' && strstr(path, "./") ? realpath(path, NULL) : NULL;
    char *name = printable(direct ?: path);
    free(direct);
    free(path);
    return name;
}

void symbols_name_code(struct symbols *symbols, uint64_t address, frames *found, uint64_t *start)
{
    const char *symbol = symtab_find(&symbols->table, address, start);
    /* Nobody needs these frames' lines, and most reports can then skip the C library's DWARF. */
    bool startup = is_startup(symbol);
    source_positions positions = {0};
    if (!startup && source_of(symbols))
        source_find(symbols->source, address, &positions);
    if (!positions.count)
        ARRAY_PUSH(positions, (struct source_position){0});

    ARRAY_EACH (position, positions) {
        bool inlined = position != &positions.items[positions.count - 1];
        const char *own_symbol = inlined ? NULL : symbol;
        struct frame frame = {
            .function = function_name(position, own_symbol),
            .linkage_name = printable(position->linkage_name ?: own_symbol),
            .file = file_name(position),
            .line = position->line,
            .inlined = inlined,
            .startup = startup,
        };
        frame.short_name = shorten_name(frame.function);
        frame.owner = owner_of(symbols->path, frame.short_name, frame.file);
        ARRAY_PUSH(*found, frame);
    }
    free(positions.items);
}

const char *symbols_name_allocator(const struct symbols *symbols, uint64_t address)
{
    return callees_find(&symbols->callees, address);
}

char *symbols_name_data(struct symbols *symbols, uint64_t address, uint64_t *start)
{
    return readable(symtab_find(&symbols->table, address, start));
}

void symbols_free_frames(frames *all)
{
    ARRAY_EACH (frame, *all) {
        free(frame->function);
        free(frame->short_name);
        free(frame->linkage_name);
        free(frame->file);
    }
    free(all->items);
}
