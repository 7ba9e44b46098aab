#include "gc/refs/watch.h"

#include "base/check.h"
#include "base/cpu.h"
#include "gc/collect/collect.h"
#include "gc/collect/cycle.h"
#include "gc/collect/origins/origins.h"
#include "gc/collect/state/client.h"
#include "gc/heap/word_arrays.h"
#include "scan/stop/world.h"

_Static_assert(AREA_BYTES % sizeof(struct watch) == 0 && (int)WATCH_KINDS <= AREA_LAYOUTS &&
                   WATCH_KINDS * (AREA_BYTES / sizeof(struct watch)) <= UINT32_MAX,
               "an id can name every watch");

/* With this many watches of a kind, most pages of chain heads are in use. */
enum { DENSE_WATCHES = 1 << 15, SPARSE_SHARE = 4 };
enum { AHEAD_BYTES = 512 };

struct watch_table watch_tables[WATCH_KINDS];

/* The most watches that there have been since the heads were last rebuilt. */
static size_t heads_peak_count;

static watch_id id_of(const struct watch *watch)
{
    return (watch_id)(watch - (const struct watch *)area_base);
}

static size_t head_end_bytes(struct block block)
{
    return (words_number(block.word) + 1) * sizeof(watch_id);
}

static watch_id *head_of(struct block block)
{
    return (watch_id *)area_start(AREA_HEADS) + words_number(block.word);
}

/* Where the id of this watch is kept, going forwards. */
GENC_INLINE watch_id *link_to(const struct watch *watch)
{
    return watch->previous ? &watch_by_id(watch->previous)->next : head_of(block_at(watch->target));
}

GENC_INLINE void link_in(const struct watch *watch)
{
    watch_id id = id_of(watch);
    struct watch *next = watch_by_id(watch->next);
    *link_to(watch) = id;
    if (next)
        next->previous = id;
}

inline struct watch *watch_first(struct block block)
{
    bool may_have_head = word_load_state(block.word) & STATE_WATCHED &&
                         head_end_bytes(block) <= area_mapped_bytes[AREA_HEADS];
    return may_have_head ? watch_by_id(*head_of(block)) : NULL;
}

static bool is_one_per_block(const struct watch *watch)
{
    return watch && watch_kind_of(watch) >= WATCH_FINALIZER;
}

struct watch *watch_find(struct block block, enum watch_kind kind)
{
    for (struct watch *watch = watch_first(block); is_one_per_block(watch);
         watch = watch_by_id(watch->next))
        if (watch_kind_of(watch) == kind)
            return watch;
    return NULL;
}

/* A stop needs no memory: each table has a spare place, and every finalizer one in the queue. */
static size_t room_bytes(enum watch_kind kind)
{
    size_t coming_count = kind == WATCH_READY ? watch_tables[WATCH_FINALIZER].count : 0;
    return (watch_tables[kind].count + coming_count + 1) * sizeof(struct watch);
}

static bool make_room(enum watch_kind kind)
{
    return area_reserve(kind, room_bytes(kind) + sizeof(struct watch));
}

void watch_make_managed(struct block block)
{
    slot_word word = GENC_LOAD(*block.word);
    if (word_site(word) < SITE_MALLOC)
        return;
    if (state_is_lost(word_state(word)) || state_is_held(word_state(word)))
        origins_note_life(block, word, true);
    GENC_STORE(cycle_has_managed_blocks, true);
    word_set_site(block.word, SITE_MANAGED);
}

struct watch *watch_add(enum watch_kind kind, const struct block *target)
{
    GENC_ASSERT(collect_is_locked_here());
    struct block block = *target;
    struct watch_table *table = &watch_tables[kind];
    if (!make_room(kind) || (kind == WATCH_FINALIZER && !make_room(WATCH_READY)) ||
        !area_reserve(AREA_HEADS, head_end_bytes(block)))
        return NULL;
    if (table->count == DENSE_WATCHES)
        area_use_huge_pages(AREA_HEADS);

    struct watch *watch = watch_at(kind, table->count++);
    watch_id previous = 0;
    watch_id *link = head_of(block);
    /* Each lock waits for earlier stores, so the lines that the next few calls will probably write
     * are fetched now. Another core often has them: the finalizers' thread, or a marker. */
    cpu_prefetch_for_write((uintptr_t)watch + AHEAD_BYTES);
    cpu_prefetch_for_write((uintptr_t)link + AHEAD_BYTES);
    cpu_prefetch_for_write((uintptr_t)block.word + AHEAD_BYTES);
    cpu_prefetch_for_write(block.start + AHEAD_BYTES);
    for (; is_one_per_block(watch_by_id(*link)); link = &watch_by_id(*link)->next)
        previous = *link;
    *watch = (struct watch){.target = block.start, .next = *link, .previous = previous};
    if (*link)
        watch_by_id(*link)->previous = id_of(watch);
    *link = id_of(watch);
    client_watch(block);
    if (kind != WATCH_HANDLE)
        watch_make_managed(block);
    return watch;
}

inline void watch_unlink(struct watch *watch)
{
    if (watch->next)
        watch_by_id(watch->next)->previous = watch->previous;
    *link_to(watch) = watch->next;
    *watch = (struct watch){0};
}

inline void watch_move(struct watch *to, struct watch *from)
{
    if (to == from)
        return;
    *to = *from;
    from->target = 0;
    if (to->target)
        link_in(to);
}

void watch_remove(struct watch *watch)
{
    enum watch_kind kind = watch_kind_of(watch);
    struct watch_table *table = &watch_tables[kind];
    GENC_ASSERT(collect_is_locked_here() && kind != WATCH_READY);
    watch_unlink(watch);
    if (watch < watch_at(kind, table->old_count)) {
        watch_move(watch, watch_at(kind, --table->old_count));
        watch = watch_at(kind, table->old_count);
    }
    watch_move(watch, watch_at(kind, --table->count));
}

bool watch_retarget(struct block from, struct block to)
{
    if (!area_reserve(AREA_HEADS, head_end_bytes(to)))
        return false;
    FOR_EACH_LINKED (watch, from)
        watch->target = to.start;
    *head_of(to) = *head_of(from);
    *head_of(from) = 0;
    return true;
}

/* Old watches end at `old_end`, young ones at `end`, and holes fill the rest up to `watch`. The
 * place past the table's end is the spare for a swap. */
void watch_sift(enum watch_kind kind, bool full, enum fate (*judge)(struct watch *watch))
{
    struct watch_table *table = &watch_tables[kind];
    GENC_ASSERT(world_is_stopped());
    struct watch *old_end = watch_at(kind, full ? 0 : table->old_count);
    struct watch *end = old_end;
    struct watch *spare = watch_at(kind, table->count);
    table->peak_count = GENC_MAX(table->peak_count, table->count);
    FOR_EACH_WATCH (watch, kind, full) {
        enum fate fate = judge(watch);
        if (fate == FATE_GONE) {
            if (watch->target)
                watch_unlink(watch);
        } else if (fate == FATE_YOUNG) {
            watch_move(end++, watch);
        } else if (old_end == end) {
            watch_move(old_end, watch);
            old_end = ++end;
        } else {
            watch_move(spare, watch);
            watch_move(end++, old_end);
            watch_move(old_end++, spare);
        }
    }
    table->old_count = (size_t)(old_end - watch_at(kind, 0));
    table->count = (size_t)(end - watch_at(kind, 0));
}

static void rebuild_heads(void)
{
    if (!area_erase(AREA_HEADS))
        return;
    for (unsigned kind = WATCH_SOFT; kind < WATCH_KINDS; kind++)
        FOR_EACH_WATCH (watch, kind, true)
            if (watch->target)
                link_in(watch);
}

void watch_trim(bool tightly)
{
    size_t peak_count = 0;
    size_t needed_count = 0;
    for (unsigned kind = WATCH_SOFT; kind < WATCH_KINDS; kind++) {
        struct watch_table *table = &watch_tables[kind];
        size_t count = tightly ? table->count : GENC_MAX(table->peak_count, table->count);
        area_shrink(kind, GENC_MAX(room_bytes(kind), count * sizeof(struct watch)));
        peak_count += table->peak_count;
        needed_count += count;
        table->peak_count = 0;
    }
    heads_peak_count = GENC_MAX(heads_peak_count, peak_count);
    if (heads_peak_count >= DENSE_WATCHES && needed_count <= heads_peak_count / SPARSE_SHARE) {
        heads_peak_count = 0;
        rebuild_heads();
    }
}
