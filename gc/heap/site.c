#include "gc/heap/site.h"

#include "gc/heap/word.h"

#include <string.h>

uint8_t site_fast_table[SITE_TABLE_SIZE];

static uint8_t slow_table[SITE_TABLE_SIZE];
static uint8_t *table = site_fast_table;
static unsigned site_count;

/* Threads that race here give one call two numbers, which only splits its origin. */
unsigned site_of(uintptr_t caller)
{
    uint8_t *entry = &GENC_LOAD(table)[caller % SITE_TABLE_SIZE];
    unsigned site = GENC_LOAD(*entry);
    if (!site) {
        site = SITE_MALLOC + (GENC_ADD(site_count, 1) - 1) % (SITE_COUNT - SITE_MALLOC);
        GENC_STORE(*entry, (uint8_t)site);
    }
    return site;
}

void site_disable_fast_path(void)
{
    if (__atomic_exchange_n(&table, slow_table, __ATOMIC_SEQ_CST) == slow_table || !site_count)
        return;
    memcpy(slow_table, site_fast_table, sizeof slow_table);
    memset(site_fast_table, 0, sizeof site_fast_table);
}
