#include "gc/heap/tlab.h"

#include "base/array.h"
#include "base/own.h"
#include "base/section.h"
#include "gc/heap/pages.h"
#include "gc/heap/rules.h"
#include "gc/heap/stale.h"

#include <pthread.h>
#include <string.h>

/* A thread's last frees come after its destructors, when a new cache would never be returned. */
enum { UNCACHED_FREES = 16 };

struct tlab {
    struct bin bins[CLASS_COUNT];
    struct bin_state {
        uint16_t capacity;
        uint8_t turns;
        bool has_turned; /* since `tick` */
    } states[CLASS_COUNT];
    /* Held by the owner's slow paths, or by tlab_drain. Nobody waits for it. */
    struct lock lock;
    bool was_drained;
    unsigned arena, tick;
    size_t capacity_bytes; /* its share of heap.cache_bytes */
    struct tlab *older, *next_spare, *next_locked;
};

static struct slot no_slots[1];
static const struct bin no_bins[CLASS_COUNT + 1] = {
    [0 ... CLASS_COUNT] = {no_slots + 1, no_slots + 1}};
static const struct bin *const hidden_bins = no_bins + 1; /* the same, at another address */

GENC_THREAD_LOCAL struct tlab_handle tlab_here = {.bins = (struct bin *)no_bins};
static GENC_THREAD_LOCAL size_t taken_count;
static GENC_THREAD_LOCAL unsigned uncached_frees;
static GENC_THREAD_LOCAL bool thread_is_exiting;

/* Threads add to these in steps, to keep the cache line quiet. */
enum { HABIT_STEP = 4096 };
static struct {
    size_t taken_count, free_count;
} habits;

static unsigned tick;

/* Changed under the pages lock. A tlab is never freed. */
static struct tlab *newest, *spares;
static pthread_key_t exit_key;
static bool has_exit_key;

static struct tlab *tlab_current(void)
{
    bool has_none = tlab_here.bins == no_bins || tlab_here.bins == hidden_bins;
    return has_none ? NULL : (struct tlab *)tlab_here.bins;
}

static struct slot *bin_bottom(const struct tlab *tlab, unsigned class_index)
{
    return tlab->bins[class_index].limit - tlab->states[class_index].capacity;
}

static void set_capacity_bytes(struct tlab *tlab, size_t bytes)
{
    GENC_ADD(heap.cache_bytes, bytes - tlab->capacity_bytes);
    tlab->capacity_bytes = bytes;
}

/* Moves the bin to a stack for `capacity` slots, if there is memory for it. */
static void bin_resize(struct tlab *tlab, unsigned class_index, size_t capacity)
{
    struct bin *bin = &tlab->bins[class_index];
    struct slot *old_bottom = bin_bottom(tlab, class_index);
    size_t old_capacity = tlab->states[class_index].capacity;
    size_t count = (size_t)(bin->top - old_bottom);
    struct slot *stack = capacity ? own_alloc((capacity + 1) * sizeof *stack) : no_slots;
    if (!stack)
        return;
    memcpy(stack + 1, old_bottom, count * sizeof *stack);
    *bin = (struct bin){stack + 1 + count, stack + 1 + capacity};
    tlab->states[class_index].capacity = (uint16_t)capacity;
    if (old_capacity)
        own_free(old_bottom - 1, (old_capacity + 1) * sizeof *stack);
    size_t slot_bytes = size_classes[class_index].slot_bytes;
    set_capacity_bytes(
        tlab, size_minus(tlab->capacity_bytes + capacity * slot_bytes, old_capacity * slot_bytes));
}

static void bin_flush(struct tlab *tlab, unsigned class_index)
{
    struct slot *bottom = bin_bottom(tlab, class_index);
    size_t count = 0;
    for (const struct slot *slot = bottom; slot < tlab->bins[class_index].top; slot++)
        if (slot->block)
            bottom[count++] = *slot;
    tlab->bins[class_index].top = bottom;
    arena_give(bottom, count);
}

/* Bins that have not turned lately, or all, start again from nothing. */
static GENC_COLD void reset_bins(struct tlab *tlab, bool all)
{
    for (unsigned class_index = 1; class_index < CLASS_COUNT; class_index++) {
        struct bin_state *state = &tlab->states[class_index];
        if (all || !state->has_turned) {
            bin_flush(tlab, class_index);
            if (state->capacity)
                bin_resize(tlab, class_index, 0);
            state->turns = 0;
        }
        state->has_turned = false;
    }
    tlab->was_drained = false;
    tlab->tick = GENC_LOAD(tick);
}

/* Between these two, the bins may be inconsistent. A signal handler that allocates meanwhile, or
 * never returns, finds none and goes uncached, as the owner does while it is being drained. */
GENC_INLINE struct tlab *tlab_open(void)
{
    section_enter();
    struct tlab *tlab = tlab_current();
    if (!tlab || !lock_try(&tlab->lock))
        return NULL;
    tlab_here.bins = (struct bin *)hidden_bins;
    GENC_ORDER();
    if (GENC_UNLIKELY(tlab->was_drained || tlab->tick != GENC_LOAD(tick)))
        reset_bins(tlab, tlab->was_drained);
    return tlab;
}

static void tlab_unlock(struct tlab *tlab)
{
    __atomic_store_n(&tlab->lock.state, LOCK_FREE, __ATOMIC_RELEASE);
}

GENC_INLINE void tlab_close(struct tlab *tlab)
{
    GENC_ORDER();
    if (tlab) {
        tlab_here.bins = tlab->bins;
        tlab_unlock(tlab);
    }
    section_leave();
}

void tlab_flush(void)
{
    struct tlab *tlab = tlab_open();
    for (unsigned class_index = 1; tlab && class_index < CLASS_COUNT; class_index++)
        bin_flush(tlab, class_index);
    tlab_close(tlab);
}

void tlab_tick(void)
{
    GENC_ADD(tick, 1);
    tlab_close(tlab_open());
}

struct claims ARRAY(struct claim {
    const struct bin *bin;
    struct slot *entry;
    void *block;
});

static void claim_entries(struct tlab *tlab, struct claims *claims)
{
    for (unsigned class_index = 1; class_index < CLASS_COUNT; class_index++) {
        const struct bin *bin = &tlab->bins[class_index];
        struct slot *entry = bin_bottom(tlab, class_index);
        for (const struct slot *top = GENC_LOAD(bin->top); entry < top; entry++)
            if (GENC_LOAD(entry->block) && ARRAY_PUSH(claims, {bin, entry, NULL}))
                claims->items[claims->count - 1].block =
                    __atomic_exchange_n(&entry->block, NULL, __ATOMIC_SEQ_CST);
    }
}

static void settle(const struct claim *claim, bool is_fenced)
{
    void *none = NULL;
    if (is_fenced && claim->entry < __atomic_load_n(&claim->bin->top, __ATOMIC_ACQUIRE) &&
        !GENC_LOAD(claim->entry->block))
        arena_give(&(struct slot){claim->block, block_at((uintptr_t)claim->block).word}, 1);
    else
        __atomic_compare_exchange_n(&claim->entry->block, &none, claim->block, false,
                                    __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
}

static bool is_idle(const struct tlab *tlab)
{
    return GENC_LOAD(tick) - GENC_LOAD(tlab->tick) >= 2;
}

static struct tlab *first_tlab(void)
{
    return __atomic_load_n(&newest, __ATOMIC_ACQUIRE);
}

size_t tlab_idle_bytes(void)
{
    size_t bytes = 0;
    for (struct tlab *tlab = first_tlab(); tlab; tlab = tlab->older)
        bytes += is_idle(tlab) ? GENC_LOAD(tlab->capacity_bytes) : 0;
    return bytes;
}

/* An owner may be popping and pushing. Each entry's block is taken out, and `top` is read after the
 * fence. A pop does the reverse: it lowers `top` and then reads the entry again. So an entry that
 * is still below the top and still empty has not been popped, and never will be. Any other is put
 * back, unless it has been overwritten. */
void tlab_drain(bool only_idle, bool (*fence)(void))
{
    struct claims claims = {0};
    struct tlab *locked = NULL;
    bool needs_fence = false;
    for (struct tlab *tlab = first_tlab(); tlab; tlab = tlab->older) {
        if ((only_idle && !is_idle(tlab)) || !lock_try(&tlab->lock))
            continue;
        tlab->next_locked = locked;
        locked = tlab;
        size_t earlier_count = claims.count;
        claim_entries(tlab, &claims);
        needs_fence |= claims.count > earlier_count && tlab != tlab_current();
    }
    bool is_fenced = !needs_fence || fence();
    ARRAY_EACH (claim, &claims)
        settle(claim, is_fenced);
    ARRAY_RELEASE(&claims);
    for (struct tlab *next; locked; locked = next) {
        next = locked->next_locked;
        locked->was_drained = true;
        set_capacity_bytes(locked, 0);
        tlab_unlock(locked);
    }
}

bool tlab_program_frees(void)
{
    return GENC_LOAD(habits.free_count) > GENC_LOAD(habits.taken_count) / 16;
}

void tlab_forget_habits(void)
{
    GENC_STORE(habits.taken_count, 0);
    GENC_STORE(habits.free_count, 0);
}

/* A bin may be moving to another stack. */
size_t tlab_cached_bytes(void)
{
    size_t bytes = 0;
    for (struct tlab *tlab = first_tlab(); tlab; tlab = tlab->older) {
        for (unsigned index = 1; !GENC_LOAD(tlab->was_drained) && index < CLASS_COUNT; index++) {
            const struct bin *bin = &tlab->bins[index];
            size_t room = (size_t)(GENC_LOAD(bin->limit) - GENC_LOAD(bin->top));
            bytes += size_minus(GENC_LOAD(tlab->states[index].capacity), room) *
                     size_classes[index].slot_bytes;
        }
    }
    return bytes;
}

/* A tlab that is being drained just now is reset by its next owner. */
static void tlab_detach(void *value)
{
    struct tlab *tlab = value;
    struct tlab *opened = tlab_open();
    if (opened)
        reset_bins(tlab, true);
    tlab_close(opened);
    thread_is_exiting = true;
    tlab_here.bins = (struct bin *)no_bins;
    arena_leave(tlab->arena);
    pages_lock();
    tlab->next_spare = spares;
    spares = tlab;
    pages_unlock();
}

static GENC_COLD void tlab_attach(void)
{
    section_enter();
    pages_lock();
    has_exit_key = has_exit_key || pthread_key_create(&exit_key, tlab_detach) == 0;
    struct tlab *tlab = spares;
    if (tlab) {
        spares = tlab->next_spare;
    } else if (has_exit_key && (tlab = own_alloc(sizeof *tlab))) {
        memcpy(tlab->bins, no_bins, sizeof tlab->bins);
        tlab->older = newest;
        __atomic_store_n(&newest, tlab, __ATOMIC_RELEASE);
    }
    pages_unlock();
    if (tlab) {
        tlab->arena = arena_join();
        GENC_ORDER();
        tlab_here.bins = tlab->bins;
        pthread_setspecific(exit_key, tlab); /* may allocate, so it comes last */
    }
    section_leave();
}

static GENC_NOINLINE void bin_grow(struct tlab *tlab, unsigned class_index)
{
    struct bin_state *state = &tlab->states[class_index];
    size_t slot_bytes = size_classes[class_index].slot_bytes;
    size_t room_bytes =
        size_minus(rules_cache_limit_bytes(arena_cpu_count()), GENC_LOAD(heap.cache_bytes));
    size_t capacity = rules_bin_capacity(slot_bytes, state->turns, room_bytes);
    if (capacity > state->capacity)
        bin_resize(tlab, class_index, capacity);
    /* A bin that is short of room asks again at its next turn. */
    state->turns += capacity == rules_bin_capacity(slot_bytes, state->turns, SIZE_MAX);
}

/* The thread's bin for the class, which is empty or full; NULL if slots go uncached. */
GENC_INLINE struct bin *bin_turn(struct tlab *tlab, unsigned class_index)
{
    if (!tlab || size_classes[class_index].slot_bytes > CLASS_TABLE_LIMIT_BYTES)
        return NULL;
    struct bin_state *state = &tlab->states[class_index];
    state->has_turned = true;
    if (GENC_UNLIKELY(state->turns <= BIN_LAST_TURN))
        bin_grow(tlab, class_index);
    return state->capacity ? &tlab->bins[class_index] : NULL;
}

/* Zeroing a batch at a time is quicker, and brings the blocks into the cache just before use. */
static void zero_slots(const struct slot *slots, size_t count, size_t slot_bytes)
{
    while (count) {
        char *start = slots[--count].block;
        char *end = start + slot_bytes;
        /* Addresses only rise, or wrap round once, so this tells that no gap is left. */
        if (slots[0].block == start + count * slot_bytes) {
            end += count * slot_bytes;
            count = 0;
        }
        for (; count && slots[count - 1].block == end; count--)
            end += slot_bytes;
        memset(start, 0, (size_t)(end - start));
    }
}

static size_t take(unsigned arena, unsigned class_index, struct slot *slots, size_t count,
                   bool zeroed)
{
    zeroed |= stale_needs_zeroing(class_index, 0);
    count = arena_take(arena, class_index, slots, count, zeroed ? STATE_ZEROED : 0);
    taken_count += count;
    if (taken_count + tlab_here.free_count >= HABIT_STEP) {
        GENC_ADD(habits.taken_count, taken_count);
        GENC_ADD(habits.free_count, tlab_here.free_count);
        taken_count = tlab_here.free_count = 0;
    }
    if (zeroed)
        zero_slots(slots, count, size_classes[class_index].slot_bytes);
    return count;
}

GENC_INLINE void *alloc_from(struct tlab *tlab, unsigned class_index, unsigned site, bool zeroed)
{
    struct bin *bin = bin_turn(tlab, class_index);
    if (!bin) {
        struct slot slot;
        if (!take(tlab ? tlab->arena : 0, class_index, &slot, 1, zeroed))
            return NULL;
        return block_publish(slot.block, slot.word, site);
    }
    if (!bin->top[-1].block)
        bin->top += take(tlab->arena, class_index, bin->top, tlab->states[class_index].capacity / 2,
                         zeroed);
    return bin_pop_as(bin, class_index, site, zeroed);
}

void *tlab_alloc(unsigned class_index, unsigned site, bool zeroed)
{
    if (tlab_here.bins == no_bins && !thread_is_exiting)
        tlab_attach();
    struct tlab *tlab = tlab_open();
    void *block = alloc_from(tlab, class_index, site, zeroed);
    tlab_close(tlab);
    return block;
}

GENC_INLINE void free_into(struct tlab *tlab, unsigned class_index, struct slot slot)
{
    struct bin *bin = bin_turn(tlab, class_index);
    if (!bin) {
        arena_give(&slot, 1);
        return;
    }
    if (bin->top == bin->limit) {
        struct slot *bottom = bin_bottom(tlab, class_index);
        size_t count = (size_t)(bin->limit - bottom) / 2;
        arena_give(bottom, count);
        bin->top -= count;
        memmove(bottom, bottom + count, (size_t)(bin->top - bottom) * sizeof *bottom);
    }
    bin_push(bin, slot);
}

void tlab_free(unsigned class_index, struct slot slot)
{
    if (tlab_here.bins == no_bins && !thread_is_exiting && ++uncached_frees > UNCACHED_FREES)
        tlab_attach();
    struct tlab *tlab = tlab_open();
    free_into(tlab, class_index, slot);
    tlab_close(tlab);
}
