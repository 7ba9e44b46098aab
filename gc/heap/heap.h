/* The heap's tables. The heap is a row of 64 KiB units; a span is a run of units that holds slots
 * of one size class, or one large block. Unit 0 is never used, so index 0 can mean "none".
 *
 * Invariant: a span that has a cached slot, or a new or young block, is flagged SPAN_YOUNG. Only
 * a full cycle takes the flag off young blocks for a while: see sweep_prepare.
 * Locks are taken in the order: collector, arenas, pages. */
#pragma once

#include "base/cpu.h"
#include "base/lock.h"
#include "base/range.h"
#include "gc/heap/class.h"
#include "gc/heap/word.h"

#define UNITS_PER_HUGE_PAGE (HUGE_PAGE_BYTES / UNIT_BYTES)

/* What an address needs to find its slot; the same for all units of a span. Changes under the
 * pages lock. An unused unit has one empty slot, which is free. */
struct unit {
    slot_word *words;
    uint64_t reciprocal; /* 2^64 / slot_bytes, rounded up; 0 for a large block or an unused unit */
    uintptr_t start;     /* of the span */
    uint64_t class_index : 8;
    uint64_t slot_bytes : 56;
};

/* What a span may hold. Under the collector's lock; all false in a new span. */
struct span_facts {
    bool has_old, has_many_old, has_held, has_malloc;
    bool is_swept;    /* in the stop, so the rest of this full sweep passes it by */
    uint32_t cohorts; /* a bit for each cohort of lost blocks */
};

/* The rest of a span's state, at the index of its first unit. */
struct span {
    /* Under the arena's lock. */
    uint32_t next, previous; /* in one of the arena's lists of spans with room */
    uint16_t free_count;
    uint16_t cursor;         /* the slot at which the search for free ones resumes */
    uint16_t relist_count;   /* the free count from which it belongs in another list */
    uint16_t loose_pages;    /* its share of heap.loose_bytes */
    uint16_t returned_pages; /* of every unit, not only the first: a bit for each page */
    uint8_t arena, list, listed_tick;
    /* Under no lock: see altered.h. */
    bool is_altered;
    struct span_facts facts;
};

/* Why a minor cycle looks at a span. */
enum { SPAN_QUIET, SPAN_YOUNG, SPAN_WAITING /* has lost blocks, and nothing new or young */ };

/* How the collector protects a unit's pages. */
struct unit_heat {
    bool is_protected;    /* for minor cycles */
    bool may_fault;       /* protected for any reason, and not opened in advance since */
    uint8_t level;        /* grows each time that protection is wasted */
    uint8_t since_cycle;  /* when it was last protected, or found written */
    uint8_t mixed_cycles; /* of a huge page's first unit: how long only part was worth protecting */
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the totals get their own cache line */
struct heap {
    /* Read by the fast paths. */
    uintptr_t start;
    size_t fast_free_bytes; /* `bytes`, or 0 to send every free down the slow path */
    struct unit *units;
    size_t bytes; /* how far the tables reach; only grows */

    /* By unit. */
    struct span *spans;
    uint8_t *span_flags;
    uint8_t *unit_is_free;
    uint8_t *unit_backing;
    struct unit_heat *unit_heat;
    /* By region: see paging.h. */
    uint8_t *region_is_huge;
    /* By page: set while the page may point to a young block. */
    uint8_t *cards;

    /* Set by the collector. */
    bool is_marking; /* a cycle is open, so spans of small blocks keep their class */

    _Alignas(64) ptrdiff_t used_bytes; /* see heap_used_bytes */
    size_t span_bytes;
    /* Memory that holds no block, and could be returned. */
    size_t idle_bytes;  /* free units */
    size_t loose_bytes; /* free slots in spans that are over half free, until they are trimmed */
    size_t cache_bytes; /* the capacity of threads' caches */

    _Alignas(64) struct lock pages_lock;
};

GENC_SHARED struct heap heap;

/* A slot that was found from an address. */
struct block {
    uintptr_t start;
    size_t slot_bytes;
    slot_word *word;
};

/* Idempotent, and safe from any thread. Reads the options first. */
void heap_init(void);

/* Pages lock held. Makes the tables reach `bytes`, with the new units unused. */
bool heap_extend_tables(size_t bytes);
void heap_clear_units(size_t first, size_t count);

struct heap_totals {
    size_t used_bytes; /* as heap_used_bytes */
    size_t held_bytes; /* spans, and free units that have not been returned */
};

struct heap_totals heap_totals(void);

/* For good. */
void heap_disable_fast_free(void);

/* Changes heap_used_bytes, and then calls the observer, with a lock of the heap's held. */
void heap_add_used(ptrdiff_t bytes);
void heap_observe_usage(void (*observer)(struct heap_totals totals));

void heap_lock(struct lock *lock);
void heap_unlock(struct lock *lock);

/* While this thread holds all the locks, the two above leave them alone. See arena_lock_heap. */
void heap_set_locked_here(bool holds_all);
bool heap_is_locked_here(void);

static inline bool heap_pages_are_locked(void)
{
    return lock_is_held(&heap.pages_lock);
}

/* Not 0 on entry to the allocator only in a signal handler that has interrupted it. */
GENC_SHARED GENC_THREAD_LOCAL unsigned heap_lock_depth;

/* Slots that are not free. Each arena's share lags by a little, except in a stop. */
static inline size_t heap_used_bytes(void)
{
    ptrdiff_t bytes = GENC_LOAD(heap.used_bytes);
    return bytes > 0 ? (size_t)bytes : 0;
}

static inline size_t heap_unit_count(void)
{
    return heap.bytes >> UNIT_SHIFT;
}

static inline size_t heap_loose_bytes(void)
{
    return GENC_LOAD(heap.loose_bytes);
}

/* Memory that holds no block, and could be returned. */
static inline size_t heap_spare_bytes(void)
{
    return GENC_LOAD(heap.idle_bytes) + heap_loose_bytes() + GENC_LOAD(heap.cache_bytes);
}

/* All spans, whole. */
static inline size_t heap_span_bytes(void)
{
    return GENC_LOAD(heap.span_bytes);
}

/* While a cycle is marking, spans of small blocks keep their class. */
static inline bool heap_is_marking(void)
{
    return GENC_LOAD(heap.is_marking);
}

static inline void heap_set_marking(bool is_marking)
{
    GENC_STORE(heap.is_marking, is_marking);
}

/* Every address that the tables cover. */
static inline struct range heap_range(void)
{
    return (struct range){heap.start, heap.start + heap.bytes};
}

static inline bool heap_holds(uintptr_t address)
{
    return address - heap.start < heap.bytes;
}

static inline size_t unit_index(uintptr_t address)
{
    return (address - heap.start) >> UNIT_SHIFT;
}

static inline uintptr_t unit_address(size_t index)
{
    return heap.start + (index << UNIT_SHIFT);
}

static inline struct range unit_range(size_t first, size_t count)
{
    return (struct range){unit_address(first), unit_address(first + count)};
}

/* `address` is in the heap. */
static inline const struct unit *unit_of(uintptr_t address)
{
    return &heap.units[unit_index(address)];
}

/* Fails outside the heap, and everywhere after heap_disable_fast_free. */
GENC_INLINE bool unit_for_fast_free(uintptr_t address, const struct unit **unit)
{
    size_t offset = address - heap.start;
    if (GENC_UNLIKELY(offset >= heap.fast_free_bytes))
        return false;
    *unit = &heap.units[offset >> UNIT_SHIFT];
    return true;
}

static inline bool unit_is_free(size_t index)
{
    return GENC_LOAD(heap.unit_is_free[index]);
}

/* All zero again once the unit's memory has gone back to the kernel. */
static inline struct unit_heat *unit_heat(size_t index)
{
    return &heap.unit_heat[index];
}

/* The tables in a copy that a hot loop can keep in registers. Stale once the heap has grown. */
struct heap_view {
    const struct unit *units;
    uintptr_t start;
    size_t bytes;
};

GENC_INLINE struct heap_view heap_view(void)
{
    return (struct heap_view){heap.units, heap.start, heap.bytes};
}

GENC_INLINE bool heap_view_holds(struct heap_view view, uintptr_t address)
{
    return address - view.start < view.bytes;
}

GENC_INLINE const struct unit *heap_view_unit(struct heap_view view, uintptr_t address)
{
    return &view.units[(address - view.start) >> UNIT_SHIFT];
}

/* The flag of the span that a used unit belongs to. */
GENC_INLINE unsigned heap_view_flag(struct heap_view view, const struct unit *unit)
{
    return heap.span_flags[(unit->start - view.start) >> UNIT_SHIFT];
}

static inline size_t unit_slot(const struct unit *unit, uintptr_t address)
{
    return (size_t)((unsigned __int128)(address - unit->start) * unit->reciprocal >> 64);
}

/* Whether `address` starts a slot of a span of small blocks, and if so its word. The product's high
 * half is the slot, and its low half is under the reciprocal only at a slot's start. */
GENC_INLINE bool unit_starts_slot(const struct unit *unit, uintptr_t address, slot_word **word)
{
    uint64_t reciprocal = unit->reciprocal;
    uint64_t slot;
    uint64_t rest = cpu_multiply(address - unit->start, reciprocal, &slot);
    *word = unit->words + slot;
    return rest < reciprocal;
}

static inline struct block unit_block(const struct unit *unit, size_t slot)
{
    return (struct block){unit->start + slot * unit->slot_bytes, unit->slot_bytes,
                          unit->words + slot};
}

/* `address` is known to be in a block. */
static inline struct block block_at(uintptr_t address)
{
    const struct unit *unit = unit_of(address);
    return unit_block(unit, unit_slot(unit, address));
}

/* Finds the block that holds `address`, which may be any value. */
static inline bool block_find(uintptr_t address, struct block *out)
{
    if (!heap_holds(address))
        return false;
    const struct unit *unit = unit_of(address);
    *out = unit_block(unit, unit_slot(unit, address));
    return word_is_block(GENC_LOAD(*out->word));
}

/* As block_find, for the start of a block that the program has not freed. */
static inline bool block_find_exact(const void *pointer, struct block *out)
{
    return block_find((uintptr_t)pointer, out) && out->start == (uintptr_t)pointer &&
           word_site(*out->word) != SITE_FREED;
}

/* Makes a cached slot a block. The address is in a register before the store, so a collector
 * that stops this thread sees either a cached slot or a held pointer. */
GENC_INLINE void *block_publish(void *block, slot_word *word, unsigned site)
{
    __asm__ volatile("" : "+r"(block) : : "memory");
    GENC_STORE(*word, (slot_word)site);
    __asm__ volatile("" : "+r"(block) : : "memory");
    if (!block)
        __builtin_unreachable();
    return block;
}
