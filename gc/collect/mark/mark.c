#include "gc/collect/mark/mark.h"

#include "base/check.h"
#include "base/lock.h"
#include "base/options.h"
#include "base/own.h"
#include "base/sys.h"
#include "gc/collect/mark/grey_pages.h"
#include "gc/collect/mark/marker.h"
#include "gc/collect/names/names.h"
#include "scan/roots/memory.h"
#include "scan/stop/helpers.h"
#include "scan/stop/world.h"

#include <string.h>

/* A fresh stack holds all that rescanning one piece can push, so recovery from overflow ends. */
enum { STACK_ENTRIES = 16384, SHARE_ENTRIES = 1024, SPINS = 2000 };
#define KEPT_STACK_BYTES MIB

/* Helpers cost about this much to start and end. */
#define ALONE_NS (150 * NS_PER_US)

static struct marker *markers; /* the first is the collecting thread's */

/* Work that any marker may take. Marking is over when it is empty and no marker is busy. */
static struct {
    struct lock lock;
    struct work_stack stack;
    unsigned busy_count, hungry_count;
    bool over;
    uint64_t deadline_ns;
} pool;

static bool give_samples(struct marker *marker)
{
    if (!marker->search.samples)
        marker->search.samples = own_map(sizeof *marker->search.samples);
    if (marker->search.samples)
        marker->search.samples->is_exact = markers->search.samples->is_exact;
    return marker->search.samples;
}

static bool reset(struct marker *marker, struct marker_mode mode)
{
    ARRAY_RELEASE(&marker->doubts);
    ARRAY_RELEASE(&marker->feeble_doubts);
    ARRAY_RELEASE(&marker->put_off);
    *marker =
        (struct marker){.stack = marker->stack,
                        .mode = mode,
                        .rare_states = STATE_LOST,
                        .search = {.found = marker_weigh_name, .samples = marker->search.samples}};
    return work_reserve(&marker->stack, STACK_ENTRIES) && (!mode.searches || give_samples(marker));
}

bool mark_begin(bool young_only, bool weighs_doubts)
{
    if (!markers)
        markers = own_map(MARKERS_MAX * sizeof *markers);
    if (!markers)
        return false;
    const struct scanner *scanner = options.scanner == SCANNER_AUTO ? scanner_for_cpu() : NULL;
    markers->stack.top = markers->stack.buffer.items;
    grey_pages_forget();
    return reset(markers, (struct marker_mode){.scanner = scanner ? scanner : &scanner_portable,
                                               .young_only = young_only,
                                               .weighs_doubts = weighs_doubts});
}

static void stack_shrink(struct work_stack *stack)
{
    if (stack->buffer.capacity * sizeof(struct work) > KEPT_STACK_BYTES) {
        ARRAY_RELEASE(&stack->buffer);
        *stack = (struct work_stack){0};
    }
}

void mark_end(void)
{
    origin_changes_settle(&markers->changes);
    for (unsigned member = 0; member < MARKERS_MAX; member++)
        stack_shrink(&markers[member].stack);
}

bool mark_block(struct block block)
{
    return marker_mark(markers, block);
}

void mark_alike(size_t span, slot_word word)
{
    marker_mark_alike(markers, span, word);
}

void mark_contents(struct block block)
{
    unsigned site = word_site(*block.word);
    if (!site_is_opaque(site))
        marker_push(markers, work_for(block.start, block.slot_bytes, site));
}

/* NOLINTNEXTLINE(misc-redundant-expression): two constants that may come to differ */
_Static_assert(MARK_NOW_BYTES <= WORK_PIECE_BYTES, "no part of the block may go on the stack");

void mark_contents_now(struct block block)
{
    marker_do_special(markers, (struct work){block.start, block.slot_bytes | WORK_CAREFUL});
}

void mark_count(struct block block)
{
    markers->marked_bytes[word_load_state(block.word)] += block.slot_bytes;
}

void mark_remember(const void *place)
{
    marker_remember((uintptr_t)place);
}

void mark_report_watched(void (*report)(struct block block))
{
    markers->report_watched = report;
    markers->rare_states = STATE_LOST | (report ? STATE_WATCHED : 0);
}

void mark_view(const struct view *view)
{
    markers->mode.scanner->scan(markers, view, NULL, 0);
}

void mark_root_view(const struct view *view)
{
    size_t before_count = work_count(&markers->stack);
    mark_view(view);
    if (work_count(&markers->stack) > STACK_ENTRIES)
        grey_pages_absorb(&markers->stack, before_count);
}

bool mark_search_begin(bool is_exact)
{
    if (!give_samples(markers))
        return false;
    samples_clear(markers->search.samples);
    markers->search.samples->is_exact = is_exact;
    names_prepare();
    return markers->mode.searches = true;
}

void mark_search_end(void)
{
    markers->mode.searches = false;
}

void mark_search_lists(const struct link_places *link_places)
{
    markers->mode.link_places = link_places;
}

void mark_search_view(const struct view *view)
{
    names_search_root(&markers->search, view);
}

void mark_search_pages(struct range pages)
{
    marker_push(markers,
                (struct work){pages.start, range_bytes(pages) | WORK_RESCAN | WORK_SEARCH});
}

static void mark_each(const struct white_blocks *blocks)
{
    ARRAY_EACH (start, blocks)
        marker_mark(markers, block_at(*start));
}

void mark_put_off(void)
{
    mark_each(&markers->put_off);
    ARRAY_RELEASE(&markers->put_off);
}

struct name_samples *mark_samples(void)
{
    return markers->search.samples;
}

void mark_name_counts(size_t counts[NAME_ENCODINGS])
{
    for (size_t encoding = 0; encoding < NAME_ENCODINGS; encoding++)
        counts[encoding] += markers->name_counts[encoding];
}

void mark_rescan_now(struct range pages)
{
    marker_push_black(markers, pages, 0);
}

void mark_rescan(struct range pages)
{
    marker_push(markers, (struct work){pages.start, range_bytes(pages) | WORK_RESCAN});
}

/* Moves the top `count` entries. */
static void move_work(struct work_stack *from, struct marker *to, size_t count)
{
    from->top -= count;
    for (size_t i = 0; i < count; i++)
        marker_push(to, from->top[i]);
}

/* The bottom of a stack leads to the most work. */
static void pool_share(struct work_stack *stack)
{
    size_t count = GENC_MIN(work_count(stack) / 2, SHARE_ENTRIES);
    if (!count || !lock_try(&pool.lock))
        return;
    if (!work_count(&pool.stack)) {
        size_t bytes = count * sizeof(struct work);
        memcpy(pool.stack.top, stack->buffer.items, bytes);
        GENC_STORE(pool.stack.top, pool.stack.top + count);
        stack->top -= count;
        memcpy(stack->buffer.items, stack->top, bytes);
    }
    lock_release(&pool.lock);
}

/* Waits for work, and returns false if there will be none. */
static bool pool_take(struct marker *marker, bool was_busy)
{
    lock_acquire(&pool.lock);
    pool.busy_count -= was_busy;
    pool.hungry_count++;
    while (!pool.over && !work_count(&pool.stack)) {
        pool.over = pool.busy_count == 0;
        lock_release(&pool.lock);
        for (unsigned spin = 1;
             !GENC_LOAD(pool.over) && GENC_LOAD(pool.stack.top) == pool.stack.buffer.items;
             spin++) {
            if (spin % SPINS == 0)
                sys_call(SYS_sched_yield);
            cpu_relax();
        }
        lock_acquire(&pool.lock);
    }
    bool taken = !pool.over;
    if (taken) {
        size_t count = work_count(&pool.stack);
        move_work(&pool.stack, marker, (count + pool.hungry_count - 1) / pool.hungry_count);
        pool.busy_count++;
    }
    pool.hungry_count--;
    lock_release(&pool.lock);
    return taken;
}

static void pool_close(void)
{
    lock_acquire(&pool.lock);
    pool.over = true;
    lock_release(&pool.lock);
}

static void drain_as_member(unsigned member, void *unused)
{
    (void)unused;
    struct marker *marker = &markers[member];
    for (bool busy = member == 0; !GENC_LOAD(pool.over); busy = true) {
        if (!work_count(&marker->stack) && !pool_take(marker, busy))
            return;
        marker->mode.scanner->drain(marker);
        if (marker->unreadable || (member == 0 && sys_now_ns() >= pool.deadline_ns))
            pool_close();
        else if (GENC_LOAD(pool.hungry_count))
            pool_share(&marker->stack);
    }
}

static void take_over(struct white_blocks *to, struct white_blocks *from)
{
    if (!ARRAY_APPEND(to, from->items, from->count))
        mark_each(from);
    ARRAY_RELEASE(from);
}

static void drain_with_helpers(unsigned helper_count, uint64_t deadline_ns)
{
    unsigned ready = 0;
    while (ready < helper_count && reset(&markers[ready + 1], markers->mode))
        ready++;
    pool.busy_count = 1;
    pool.over = false;
    pool.deadline_ns = deadline_ns;
    unsigned started = memory_prepare() ? helpers_start(ready, drain_as_member, NULL) : 0;
    drain_as_member(0, NULL);
    if (started)
        helpers_join();

    move_work(&pool.stack, markers, work_count(&pool.stack));
    for (struct marker *helper = markers + 1; helper <= markers + started; helper++) {
        move_work(&helper->stack, markers, work_count(&helper->stack));
        origin_changes_settle(&helper->changes);
        if (markers->mode.searches)
            samples_merge(markers->search.samples, helper->search.samples);
        take_over(&markers->doubts, &helper->doubts);
        take_over(&markers->feeble_doubts, &helper->feeble_doubts);
        take_over(&markers->put_off, &helper->put_off);
        for (size_t encoding = 0; encoding < NAME_ENCODINGS; encoding++)
            markers->name_counts[encoding] += helper->name_counts[encoding];
        markers->overflowed |= helper->overflowed;
        markers->unreadable |= helper->unreadable;
        markers->scanned_bytes += helper->scanned_bytes;
        for (unsigned state = 0; state < STATE_COUNT; state++)
            markers->marked_bytes[state] += helper->marked_bytes[state];
    }
}

static enum mark_status drain(uint64_t deadline_ns)
{
    struct marker *marker = markers;
    uint64_t helpers_ns = 0;
    marker->unreadable = false;
    grey_pages_push(marker);
    if (marker->mode.searches)
        names_prepare();
    while (work_count(&marker->stack) || marker->overflowed) {
        if (!work_count(&marker->stack)) {
            marker->overflowed = false;
            mark_rescan(unit_range(0, heap_unit_count()));
        }
        marker->mode.scanner->drain(marker);
        if (marker->unreadable)
            return MARK_UNREADABLE;
        if (!work_count(&marker->stack))
            continue;
        uint64_t now_ns = sys_now_ns();
        if (now_ns >= deadline_ns)
            return MARK_LATE;
        helpers_ns = helpers_ns ? helpers_ns : now_ns + ALONE_NS;
        if (now_ns >= helpers_ns && work_count(&marker->stack) > 1 && world_is_stopped() &&
            !marker->report_watched) {
            helpers_ns = UINT64_MAX;
            unsigned helper_count = helpers_available();
            if (helper_count && work_reserve(&pool.stack, SHARE_ENTRIES))
                drain_with_helpers(helper_count, deadline_ns);
        }
    }
    return MARK_DONE;
}

enum mark_status mark_drain(uint64_t deadline_ns)
{
    enum mark_status status = drain(deadline_ns);
    origin_changes_settle(&markers->changes);
    return status;
}

/* Small blocks are searched together, and fetched ahead. */
static void scan_all(const struct work *first, const struct work *end)
{
    enum { AHEAD = 8, TOGETHER = 64 };
    struct marker *marker = markers;
    struct range runs[TOGETHER];
    size_t count = 0;
    for (const struct work *work = first; work < end; work++) {
        __builtin_prefetch((const void *)work[work + AHEAD < end ? AHEAD : 0].start);
        if (work->bytes > WORK_BYTES_MASK) {
            marker_do_special(
                marker, (struct work){work->start, (work->bytes & WORK_BYTES_MASK) | WORK_CAREFUL});
        } else {
            marker->scanned_bytes += work->bytes;
            mark_view(&(struct view){work->start, (const void *)work->start, work->bytes});
            runs[count] = (struct range){work->start, work->start + work->bytes};
            count += marker->mode.searches;
        }
        if (count == TOGETHER || (count && work + 1 == end)) {
            marker_search_slots(marker, runs, count, 0);
            count = 0;
        }
    }
}

/* Scans what is on the stack, and leaves there what that marks. The rest of a long block comes
 * later too. With `is_last`, malloc blocks are kept but keep nothing. */
static bool scan_level(bool is_last)
{
    static struct ARRAY(struct work) level;
    struct marker *marker = markers;
    if (!is_last)
        mark_each(&marker->doubts);
    marker->doubts.count = 0;
    if (marker->overflowed || !ARRAY_RESERVE(&level, work_count(&marker->stack)))
        return false;
    struct work *end = level.items;
    for (const struct work *work = marker->stack.buffer.items; work < marker->stack.top; work++)
        if (!is_last || word_site(*block_at(work->start).word) < SITE_MALLOC)
            *end++ = *work;
    marker->stack.top = marker->stack.buffer.items;
    scan_all(level.items, end);
    if (level.capacity * sizeof *level.items > KEPT_STACK_BYTES)
        ARRAY_RELEASE(&level);
    return !marker->unreadable;
}

/* False if it had to give up. */
static bool follow_doubts(struct doubt_limits limits)
{
    struct marker *marker = markers;
    size_t limit_bytes = marker->scanned_bytes + limits.most_bytes;
    bool is_over = false;
    for (size_t level = 0; work_count(&marker->stack) || marker->doubts.count; level++) {
        is_over = is_over || (level && level % limits.offset_depth == 0 &&
                              marker->scanned_bytes > limit_bytes);
        marker->mode.ignores_offsets = is_over;
        size_t sure_count = marker->sure_count;
        if (!scan_level(is_over && level >= limits.depth))
            return false;
        if (marker->sure_count != sure_count) {
            level = 0;
            is_over = false;
        }
    }
    return true;
}

/* They come first, so that their depth is granted to no other doubt. */
static bool follow_lists(struct doubt_limits limits)
{
    struct white_blocks others = markers->doubts;
    markers->doubts = (struct white_blocks){0};
    for (size_t i = 0; i < limits.head_count; i++)
        marker_mark(markers, block_at(limits.heads[i]));
    limits.depth += limits.list_depth;
    bool is_following = follow_doubts(limits);
    mark_each(&markers->doubts);
    ARRAY_RELEASE(&markers->doubts);
    markers->doubts = others;
    return is_following;
}

size_t mark_list_doubts(uintptr_t *starts, size_t room)
{
    size_t count = 0;
    ARRAY_EACH (start, &markers->doubts) {
        size_t place = 0;
        while (place < count && starts[place] != *start)
            place++;
        if (place == room)
            return 0;
        starts[place] = *start;
        count += place == count;
    }
    return count;
}

enum mark_status mark_doubted(struct doubt_limits limits, size_t *kept_bytes)
{
    struct marker *marker = markers;
    GENC_ASSERT(world_is_stopped() && !work_count(&marker->stack));
    enum mark_status status = MARK_DONE;
    if (marker->doubts.count || marker->feeble_doubts.count) {
        /* These blocks belong to no generation. */
        size_t totals[STATE_COUNT];
        memcpy(totals, marker->marked_bytes, sizeof totals);
        memset(marker->marked_bytes, 0, sizeof totals);
        unsigned rare_states = marker->rare_states;
        marker->rare_states = UINT8_MAX;
        colour_select(COLOUR_DOUBTED);
        bool is_following = (!limits.head_count || follow_lists(limits)) && follow_doubts(limits);
        limits.most_bytes = 0;
        marker->mode.joins_doubts = true;
        take_over(&marker->doubts, &marker->feeble_doubts);
        if (is_following)
            follow_doubts(limits);
        marker->mode.trusts_doubts = true;
        mark_each(&marker->doubts);
        status = mark_drain(MARK_NO_DEADLINE);
        colour_select(COLOUR_REACHED);
        marker->rare_states = rare_states;
        *kept_bytes = 0;
        for (unsigned state = 0; state < STATE_COUNT; state++)
            *kept_bytes += marker->marked_bytes[state];
        memcpy(marker->marked_bytes, totals, sizeof totals);
    }
    marker->mode.trusts_doubts = true;
    return status;
}

void mark_totals(struct mark_totals *out)
{
    *out = (struct mark_totals){.scanned_bytes = markers->scanned_bytes};
    for (unsigned state = 0; state < STATE_COUNT; state++) {
        size_t bytes = markers->marked_bytes[state];
        out->marked_bytes += bytes;
        if (state_is_young(colour_next[state])) {
            out->young_bytes += bytes;
            out->survivor_bytes[colour_next[state] & STATE_AGE_MASK] += bytes;
        } else if (state_is_old(state)) {
            out->old_bytes += bytes;
        } else {
            out->promoted_bytes += bytes;
        }
    }
}

size_t mark_scanned_bytes(void)
{
    return markers->scanned_bytes;
}

const char *mark_scanner_name(void)
{
    return markers->mode.scanner->name;
}
