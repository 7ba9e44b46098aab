/* Links are found by their own address, and many may have one target, so they are not watches. Each
 * kind has a table with linear probing, from which entries can be removed. Freeing a target leaves
 * its links alone, so a target may be any address in the heap by the time that a cycle looks. */
#include "gc/refs/link.h"

#include "base/array.h"
#include "base/check.h"
#include "base/hash_map.h"
#include "gc/collect/collect.h"
#include "gc/refs/fail.h"
#include "gc/refs/fate.h"
#include "scan/stop/world.h"

enum { MIN_BITS = 8 };

struct entry {
    void **link;
    uintptr_t target;
};

struct entries ARRAY(struct entry);

static struct table {
    struct entries entries; /* 1 << bits of them, or none */
    unsigned bits;
    size_t count;
    /* Every link that involves a young block, and some that are gone. Once it has failed, a minor
     * cycle looks at the whole table. */
    struct ARRAY(void **) young;
} tables[2];

static size_t home_of(const struct table *table, void **link)
{
    return (uintptr_t)link * HASH_MAP_MULTIPLIER >> (64 - table->bits);
}

/* The link's entry, or the empty one where it would go. */
static struct entry *probe(const struct table *table, void **link)
{
    for (size_t index = home_of(table, link);; index++) {
        struct entry *entry = &table->entries.items[index & (table->entries.count - 1)];
        if (entry->link == link || !entry->link)
            return entry;
    }
}

static struct entry *find(const struct table *table, void **link)
{
    struct entry *entry = table->count ? probe(table, link) : NULL;
    return entry && entry->link ? entry : NULL;
}

static bool resize(struct table *table, unsigned bits)
{
    struct entries old = table->entries;
    struct entries fresh = {0};
    if (!ARRAY_RESIZE(&fresh, (size_t)1 << bits))
        return false;
    table->entries = fresh;
    table->bits = bits;
    ARRAY_EACH (entry, &old)
        if (entry->link)
            *probe(table, entry->link) = *entry;
    ARRAY_RELEASE(&old);
    return true;
}

static void insert(struct table *table, struct entry entry)
{
    *probe(table, entry.link) = entry;
    table->count++;
    if (table->young.count < table->entries.count / 2)
        ARRAY_PUSH(&table->young, entry.link);
    else
        table->young.has_failed = true;
}

/* Later entries of the run move back into the gap, where that is not before their home. */
static void erase(struct table *table, const struct entry *entry)
{
    struct entry *items = table->entries.items;
    size_t mask = table->entries.count - 1;
    size_t gap = (size_t)(entry - items);
    for (size_t index = (gap + 1) & mask; items[index].link; index = (index + 1) & mask) {
        if (((index - home_of(table, items[index].link)) & mask) >= ((index - gap) & mask)) {
            items[gap] = items[index];
            gap = index;
        }
    }
    items[gap] = (struct entry){0};
    table->count--;
}

int link_add(enum genc_link_kind kind, void **link, uintptr_t target)
{
    GENC_ASSERT(collect_is_locked_here());
    struct table *table = &tables[kind];
    struct entry *entry = find(table, link);
    if (entry)
        erase(table, entry);
    else if (table->count >= table->entries.count / 3 * 2 &&
             !resize(table, GENC_MAX(table->bits + 1, (unsigned)MIN_BITS)))
        return ENOMEM;
    insert(table, (struct entry){link, target});
    return entry ? EEXIST : 0;
}

bool link_any(void)
{
    return tables[GENC_LINK_SHORT].count || tables[GENC_LINK_LONG].count;
}

/* A `to` of NULL removes the link. */
static int move(enum genc_link_kind kind, void **from, void **to)
{
    if (kind > GENC_LINK_LONG || (uintptr_t)to % sizeof *to)
        return refs_fail(EINVAL);
    struct table *table = &tables[kind];
    collect_lock();
    struct entry *entry = find(table, from);
    int error = !entry ? ENOENT : to != from && find(table, to) ? EEXIST : 0;
    if (!error) {
        uintptr_t target = entry->target;
        erase(table, entry);
        if (to)
            insert(table, (struct entry){to, target});
    }
    collect_unlock();
    return error ? refs_fail(error) : 0;
}

int genc_link_move(enum genc_link_kind kind, void **from, void **to)
{
    return to ? move(kind, from, to) : refs_fail(EINVAL);
}

int genc_link_remove(enum genc_link_kind kind, void **link)
{
    return move(kind, link, NULL);
}

static enum fate fate_at(uintptr_t address)
{
    struct block block;
    if (!heap_holds(address))
        return FATE_OLD;
    return block_find(address, &block) ? fate_of(block.start) : FATE_GONE;
}

/* A link is not written once the block that it lay in has been freed. */
static enum fate clear(const struct entry *entry)
{
    struct block holder;
    if (!heap_holds((uintptr_t)entry->link) || block_find((uintptr_t)entry->link, &holder))
        GENC_STORE(*entry->link, NULL);
    return FATE_GONE;
}

static enum fate judge_early(const struct entry *entry)
{
    struct block target;
    if (!block_find(entry->target, &target) || !mark_is_set(target))
        return clear(entry);
    return FATE_YOUNG;
}

static enum fate judge_finally(const struct entry *entry)
{
    enum fate fate = fate_at(entry->target);
    return fate == FATE_GONE ? clear(entry) : fate_least(fate, fate_at((uintptr_t)entry->link));
}

/* Erasing moves other entries back, so one may be judged twice, which does no harm. */
static void sift_all(struct table *table, enum fate (*judge)(const struct entry *entry))
{
    ARRAY_CLEAR(&table->young);
    ARRAY_EACH (entry, &table->entries) {
        enum fate fate = FATE_OLD;
        while (entry->link && (fate = judge(entry)) == FATE_GONE)
            erase(table, entry);
        if (fate == FATE_YOUNG && judge == judge_finally)
            ARRAY_PUSH(&table->young, entry->link);
    }
    table->young.has_failed |= judge != judge_finally;
}

static void sift(struct table *table, bool full, enum fate (*judge)(const struct entry *entry))
{
    GENC_ASSERT(world_is_stopped());
    if (full || table->young.has_failed) {
        sift_all(table, judge);
        return;
    }
    size_t young_count = 0;
    ARRAY_EACH (link, &table->young) {
        const struct entry *entry = find(table, *link);
        enum fate fate = entry ? judge(entry) : FATE_OLD;
        if (fate == FATE_GONE)
            erase(table, entry);
        else if (fate == FATE_YOUNG)
            table->young.items[young_count++] = *link;
    }
    table->young.count = young_count;
}

void link_clear_short(bool full)
{
    sift(&tables[GENC_LINK_SHORT], full, judge_early);
}

void link_sift(bool full)
{
    for (struct table *table = tables; table < tables + GENC_COUNT(tables); table++) {
        size_t before_count = table->count;
        sift(table, full, judge_finally);
        if (full && table->bits > MIN_BITS && before_count < table->entries.count / 16 &&
            resize(table, table->bits - 1) && !table->young.count && !table->young.has_failed)
            ARRAY_RELEASE(&table->young);
    }
}
