#include "gc/heap/tlab.h"

#include "base/own.h"
#include "base/section.h"
#include "gc/heap/pages.h"
#include "gc/heap/stale.h"

#include <pthread.h>
#include <string.h>

/* A bin grows in stages as it is filled or emptied, so a thread that allocates little touches few
 * pages. */
static const struct bin_stage {
    uint16_t first_turn, most_slots;
} bin_stages[] = {{0, 16}, {4, 128}, {32, 1024}};
enum { BIN_MIN_SLOTS = 4, BIN_STAGES = GENC_COUNT(bin_stages) };
#define BIN_BYTES (64 * KIB)

/* A thread's last frees come after its destructors, when a new cache would never be returned. */
enum { UNCACHED_FREES = 16 };

struct tlab {
    struct bin bins[CLASS_COUNT];
    uint16_t capacities[CLASS_COUNT];
    uint8_t turns[CLASS_COUNT];
    unsigned arena;
    struct tlab *next_spare;
    size_t used_slots;
    struct slot slots[]; /* the bins' stacks, in order of first use */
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

/* Under the pages lock. */
static struct tlab *spares;
static pthread_key_t exit_key;
static bool has_exit_key;

static size_t bin_capacity(unsigned class_index, size_t stage)
{
    size_t slot_bytes = size_classes[class_index].slot_bytes;
    if (slot_bytes > CLASS_TABLE_LIMIT_BYTES)
        return 0;
    return GENC_MIN(GENC_MAX(BIN_BYTES / slot_bytes, BIN_MIN_SLOTS), bin_stages[stage].most_slots);
}

static struct tlab *tlab_current(void)
{
    bool has_none = tlab_here.bins == no_bins || tlab_here.bins == hidden_bins;
    return has_none ? NULL : (struct tlab *)tlab_here.bins;
}

/* Between these two, the bins may be inconsistent. A signal handler that allocates meanwhile, or
 * never returns, finds none and goes uncached. The caller has entered a section. */
static struct tlab *tlab_hide(void)
{
    struct tlab *tlab = tlab_current();
    if (tlab)
        tlab_here.bins = (struct bin *)hidden_bins;
    GENC_ORDER();
    return tlab;
}

static void tlab_show(struct tlab *tlab)
{
    GENC_ORDER();
    if (tlab)
        tlab_here.bins = tlab->bins;
}

static struct slot *bin_bottom(const struct tlab *tlab, unsigned class_index)
{
    return tlab->bins[class_index].limit - tlab->capacities[class_index];
}

void tlab_flush(void)
{
    section_enter();
    struct tlab *tlab = tlab_hide();
    for (unsigned class_index = 1; tlab && class_index < CLASS_COUNT; class_index++) {
        struct bin *bin = &tlab->bins[class_index];
        if (!tlab->capacities[class_index])
            continue;
        struct slot *bottom = bin_bottom(tlab, class_index);
        size_t count = (size_t)(bin->top - bottom);
        bin->top = bottom;
        arena_give(bottom, count);
    }
    tlab_show(tlab);
    section_leave();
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

size_t tlab_cached_bytes(void)
{
    const struct tlab *tlab = tlab_current();
    size_t bytes = 0;
    for (unsigned class_index = 1; tlab && class_index < CLASS_COUNT; class_index++)
        bytes += (size_t)(tlab->bins[class_index].top - bin_bottom(tlab, class_index)) *
                 size_classes[class_index].slot_bytes;
    return bytes;
}

static void tlab_detach(void *value)
{
    struct tlab *tlab = value;
    tlab_flush();
    tlab_here.bins = (struct bin *)no_bins;
    thread_is_exiting = true;
    arena_leave(tlab->arena);
    pages_lock();
    tlab->next_spare = spares;
    spares = tlab;
    pages_unlock();
}

static void tlab_attach(void)
{
    pages_lock();
    has_exit_key = has_exit_key || pthread_key_create(&exit_key, tlab_detach) == 0;
    struct tlab *tlab = spares;
    if (tlab)
        spares = tlab->next_spare;
    pages_unlock();
    if (!tlab && has_exit_key) {
        size_t slot_count = 0;
        for (unsigned class_index = 1; class_index < CLASS_COUNT; class_index++)
            for (size_t stage = 0; stage < BIN_STAGES; stage++)
                slot_count += bin_capacity(class_index, stage) + 1;
        tlab = own_map(sizeof *tlab + slot_count * sizeof(struct slot));
    }
    if (!tlab)
        return;
    memcpy(tlab->bins, no_bins, sizeof tlab->bins);
    memset(tlab->capacities, 0, sizeof tlab->capacities);
    memset(tlab->turns, 0, sizeof tlab->turns);
    tlab->used_slots = 0;
    tlab->arena = arena_join();
    tlab_show(tlab);
    pthread_setspecific(exit_key, tlab); /* may allocate, so it comes last */
}

static void bin_move(struct tlab *tlab, unsigned class_index, size_t capacity)
{
    struct bin *bin = &tlab->bins[class_index];
    const struct slot *old_bottom = bin_bottom(tlab, class_index);
    size_t count = (size_t)(bin->top - old_bottom);
    struct slot *bottom = tlab->slots + tlab->used_slots + 1;
    tlab->used_slots += capacity + 1;
    bottom[-1].block = NULL;
    memcpy(bottom, old_bottom, count * sizeof *bottom);
    tlab->capacities[class_index] = (uint16_t)capacity;
    *bin = (struct bin){bottom + count, bottom + capacity};
}

/* The thread's bin for the class, which is empty or full; NULL if slots go uncached. */
GENC_INLINE struct bin *bin_turn(struct tlab *tlab, unsigned class_index)
{
    if (!tlab)
        return NULL;
    unsigned turn = tlab->turns[class_index];
    if (GENC_UNLIKELY(turn <= bin_stages[BIN_STAGES - 1].first_turn)) {
        size_t stage = BIN_STAGES - 1;
        while (turn < bin_stages[stage].first_turn)
            stage--;
        size_t capacity = bin_capacity(class_index, stage);
        if (!capacity)
            return NULL;
        tlab->turns[class_index]++;
        if (capacity != tlab->capacities[class_index])
            bin_move(tlab, class_index, capacity);
    }
    return &tlab->bins[class_index];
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
        bin->top +=
            take(tlab->arena, class_index, bin->top, tlab->capacities[class_index] / 2, zeroed);
    return bin_pop_as(bin, class_index, site, zeroed);
}

void *tlab_alloc(unsigned class_index, unsigned site, bool zeroed)
{
    section_enter();
    if (tlab_here.bins == no_bins && !thread_is_exiting)
        tlab_attach();
    struct tlab *tlab = tlab_hide();
    void *block = alloc_from(tlab, class_index, site, zeroed);
    tlab_show(tlab);
    section_leave();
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
    section_enter();
    if (tlab_here.bins == no_bins && !thread_is_exiting && ++uncached_frees > UNCACHED_FREES)
        tlab_attach();
    struct tlab *tlab = tlab_hide();
    free_into(tlab, class_index, slot);
    tlab_show(tlab);
    section_leave();
}
