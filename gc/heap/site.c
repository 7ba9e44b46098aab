#include "gc/heap/site.h"

#include "gc/heap/word.h"
#include "scan/modules/frame.h"
#include "scan/modules/symbol.h"

#include <dlfcn.h>
#include <string.h>

enum { MAX_FRAME_WORDS = 16 };

uint8_t site_fast_table[SITE_TABLE_SIZE];
uint64_t site_wrappers[SITE_WRAPPERS];
size_t site_fixed_limit_bytes;

static uint8_t slow_table[SITE_TABLE_SIZE];
static uint8_t *table = site_fast_table;
static unsigned site_count;

static const char *const wrapper_names[] = {
    "strdup",  "strndup", "wcsdup",  "_Znwm",    "_ZnwmSt11align_val_t",
    "xmalloc", "xcalloc", "xstrdup", "g_malloc", "g_malloc0",
};

static bool is_in_wrapper(const struct link_map *module, uintptr_t address)
{
    for (size_t i = 0; i < GENC_COUNT(wrapper_names); i++) {
        const ElfW(Sym) *symbol = symbol_find(module, wrapper_names[i]);
        if (symbol && address - (module->l_addr + symbol->st_value) < symbol->st_size)
            return true;
    }
    return false;
}

/* Returns whether `address` is now known to be in a wrapper. */
static GENC_COLD bool learn_wrapper(uintptr_t address)
{
    uint64_t *entry = &site_wrappers[(uint32_t)address % SITE_WRAPPERS];
    struct dl_find_object found;
    if (GENC_LOAD(*entry) || _dl_find_object((void *)address, &found) != 0 ||
        !is_in_wrapper(found.dlfo_link_map, address))
        return false;
    struct range function;
    struct frame_rule rule = frame_rule_find(found.dlfo_eh_frame, address, &function);
    if (rule.kind != FRAME_FROM_SP || rule.offset_words < 1 || rule.offset_words > MAX_FRAME_WORDS)
        return false;
    GENC_STORE(*entry, address | (uint64_t)(rule.offset_words - 1) << SITE_DEPTH_SHIFT);
    return true;
}

/* Threads that race here give one call two numbers, which only splits its origin. */
unsigned site_of(struct caller caller)
{
    uintptr_t address = site_look_through(caller);
    uint8_t *entry = &GENC_LOAD(table)[address % SITE_TABLE_SIZE];
    unsigned site = GENC_LOAD(*entry);
    if (GENC_LIKELY(site))
        return site;
    if (address == caller.address && learn_wrapper(address)) {
        entry = &GENC_LOAD(table)[site_look_through(caller) % SITE_TABLE_SIZE];
        if (GENC_LOAD(*entry))
            return *entry;
    }
    site = SITE_MALLOC + (GENC_ADD(site_count, 1) - 1) % (SITE_COUNT - SITE_MALLOC);
    GENC_STORE(*entry, (uint8_t)site);
    return site;
}

void site_raise_fixed_limit(size_t bytes)
{
    if (GENC_LOAD(table) == site_fast_table)
        GENC_STORE(site_fixed_limit_bytes, bytes);
}

void site_disable_fast_path(void)
{
    GENC_STORE(site_fixed_limit_bytes, 0);
    if (__atomic_exchange_n(&table, slow_table, __ATOMIC_SEQ_CST) == slow_table || !site_count)
        return;
    memcpy(slow_table, site_fast_table, sizeof slow_table);
    memset(site_fast_table, 0, sizeof site_fast_table);
}

void site_enable_fast_path(void)
{
    memcpy(site_fast_table, slow_table, sizeof slow_table);
    GENC_STORE(table, site_fast_table);
}
