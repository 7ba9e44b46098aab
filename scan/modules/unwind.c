#include "scan/modules/unwind.h"

#include "base/compiler.h"
#include "scan/modules/abi.h"
#include "scan/modules/loader.h"
#include "scan/modules/modules.h"
#include "scan/modules/segments.h"
#include "scan/os/probe.h"

#include <dlfcn.h>
#include <libunwind.h>
#include <string.h>
#include <sys/auxv.h>

enum { CACHED_RULES = 512 };

static struct {
    __typeof__(unw_create_addr_space) *create_addr_space;
    __typeof__(unw_set_caching_policy) *set_caching_policy;
    __typeof__(unw_set_cache_size) *set_cache_size;
    __typeof__(unw_flush_cache) *flush_cache;
    __typeof__(unw_init_remote) *init_remote;
    __typeof__(unw_step) *step;
    __typeof__(unw_get_reg) *get_reg;
    int (*dwarf_search_unwind_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *,
                                     unw_proc_info_t *, int, void *);
} unw;

#define QUOTED(name) #name
#define EXPANDED(name) QUOTED(name)
#define FUNCTION(name)                                                                             \
    {                                                                                              \
        EXPANDED(UNW_OBJ(name)), &unw.name                                                         \
    }

static const struct library_function functions[] = {
    FUNCTION(create_addr_space), FUNCTION(set_caching_policy),
    FUNCTION(set_cache_size),    FUNCTION(flush_cache),
    FUNCTION(init_remote),       FUNCTION(step),
    FUNCTION(get_reg),           FUNCTION(dwarf_search_unwind_table),
};
static struct library libunwind = {.path = GENC_LIBUNWIND,
                                   .loss = "dead stack counts as a root",
                                   .functions = functions,
                                   .function_count = GENC_COUNT(functions)};

/* The start of .eh_frame_hdr, in the one encoding that linkers write and libunwind can search. */
struct unwind_index {
    unsigned char encodings[4];
    int32_t frames_offset;
    uint32_t entry_count; /* each is two 32-bit offsets */
};

/* Never UNW_ENOINFO, which would make libunwind guess from the frame pointer. */
static int find_rules(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *info, int need_rules,
                      void *walk)
{
    struct dl_find_object module;
    if (_dl_find_object((void *)pc, &module) != 0)
        return -UNW_EINVAL;
    uintptr_t address = (uintptr_t)module.dlfo_eh_frame;
    struct unwind_index index;
    if (!address || !probe_copy(&index, address, sizeof index) ||
        memcmp(index.encodings, "\x01\x1b\x03\x3b", sizeof index.encodings) != 0)
        return -UNW_EINVAL;
    unw_dyn_info_t table = {.start_ip = (uintptr_t)module.dlfo_map_start,
                            .end_ip = (uintptr_t)module.dlfo_map_end,
                            .format = UNW_INFO_FORMAT_REMOTE_TABLE,
                            .u.rti = {.segbase = address,
                                      .table_data = address + sizeof index,
                                      .table_len = index.entry_count}};
    return unw.dwarf_search_unwind_table(space, pc, &table, info, need_rules, walk) < 0
               ? -UNW_EINVAL
               : 0;
}

static void put_rules(unw_addr_space_t space, unw_proc_info_t *info, void *walk)
{
    (void)space, (void)info, (void)walk;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libunwind fixes the type. */
static int no_dynamic_rules(unw_addr_space_t space, unw_word_t *list, void *walk)
{
    (void)space, (void)list, (void)walk;
    return -UNW_ENOINFO;
}

static int witness(const struct walk *walk, uintptr_t address, unw_word_t *value)
{
    if (address % sizeof *value || !probe_readable(address))
        return -UNW_EINVAL;
    *value = *(const uintptr_t *)address;
    struct evidence *evidence = walk->evidence;
    if (evidence && evidence->count++ < EVIDENCE_WORDS) {
        evidence->words[evidence->count - 1].address = address;
        evidence->words[evidence->count - 1].value = *value;
    }
    return 0;
}

static int read_word(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                     void *argument)
{
    (void)space;
    const struct walk *walk = argument;
    if (!write && range_holds(walk->stack, address))
        return witness(walk, address, value);
    return !write && modules_extent(address).end && probe_copy(value, address, sizeof *value)
               ? 0
               : -UNW_EINVAL;
}

static int read_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int write,
                         void *argument)
{
    (void)space;
    const struct walk *walk = argument;
    uintptr_t address = abi_register_address(walk->context, number);
    return address && !write ? witness(walk, address, value) : -UNW_EBADREG;
}

static unw_addr_space_t address_space(void)
{
    static unw_addr_space_t space;
    static uint64_t signature;
    if (!space) {
        unw_accessors_t accessors = {.find_proc_info = find_rules,
                                     .put_unwind_info = put_rules,
                                     .get_dyn_info_list_addr = no_dynamic_rules,
                                     .access_mem = read_word,
                                     .access_reg = read_register};
        space = unw.create_addr_space(&accessors, 0);
        if (!space)
            return NULL;
        unw.set_caching_policy(space, UNW_CACHE_GLOBAL);
        unw.set_cache_size(space, CACHED_RULES, 0);
    } else if (signature != segments_get()->signature) {
        unw.flush_cache(space, 0, 0);
    }
    signature = segments_get()->signature;
    return space;
}

static bool code_is(uintptr_t address, const char *code, size_t bytes)
{
    char found[16];
    return modules_extent(address).end && probe_copy(found, address, bytes) &&
           memcmp(found, code, bytes) == 0;
}

bool unwind_is_thread_exit(uintptr_t address)
{
    return code_is(address, ABI_THREAD_EXIT_CODE, sizeof ABI_THREAD_EXIT_CODE - 1);
}

static enum walk_end outermost(uintptr_t pc)
{
    if (pc - getauxval(AT_ENTRY) < ABI_START_BYTES)
        return WALK_AT_START;
    return unwind_is_thread_exit(pc) ? WALK_AT_CLONE : WALK_LOST;
}

static void step_to_end(void *argument)
{
    struct walk *walk = argument;
    unw_addr_space_t space = address_space();
    unw_cursor_t cursor;
    if (!space || unw.init_remote(&cursor, space, walk) < 0)
        return;
    unw_word_t inner_sp = 0;
    for (size_t frame = 0; frame < walk->frame_limit; frame++) {
        unw_word_t sp = 0;
        unw_word_t pc = 0;
        if (unw.get_reg(&cursor, UNW_REG_SP, &sp) < 0 ||
            unw.get_reg(&cursor, UNW_REG_IP, &pc) < 0 || sp <= inner_sp ||
            !range_holds(walk->stack, sp))
            return;
        if (walk->target && sp > walk->target) {
            walk->end = WALK_AT_TARGET;
            return;
        }
        inner_sp = sp;
        walk->pc = pc;
        if (!walk->crosses_signals &&
            code_is(pc, ABI_SIGNAL_RETURN_CODE, sizeof ABI_SIGNAL_RETURN_CODE - 1))
            return;
        int stepped = unw.step(&cursor);
        if (stepped <= 0) {
            walk->end = stepped == 0 ? outermost(pc) : WALK_LOST;
            return;
        }
    }
}

void unwind_walk(struct walk *walk)
{
    walk->end = WALK_LOST;
    walk->pc = 0;
    if (walk->evidence)
        walk->evidence->count = 0;
    library_run(&libunwind, step_to_end, walk);
    if (walk->end == WALK_LOST && walk->frame_limit == SIZE_MAX && !walk->target)
        imprecision_set_passing("dead stack counts as a root: a thread could not be unwound");
}
