#include "scan/roots/shared.h"

#include "base/check.h"
#include "base/own.h"
#include "base/sys.h"
#include "base/text.h"
#include "base/window.h"
#include "scan/os/descriptor.h"
#include "scan/os/pagemap.h"
#include "scan/os/runs.h"
#include "scan/roots/memory.h"
#include "scan/roots/present.h"
#include "scan/roots/survey.h"
#include "scan/stop/world.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>

/* Up to this much in all, cached pages are roots even if they hold no plain address, and are read
 * at every visit even in anonymous memory, which another process may have written. */
#define ALWAYS_READ_BYTES (16 * MIB)

/* The largest mapping that is read whole, where nothing tells holes from written pages. Unless
 * written pages may have been evicted, it is also the most that a visit reads so in all. */
#define GUESSED_BYTES (64 * MIB)

/* How much is mapped in at a time, to be read and unmapped again. */
#define CHUNK_BYTES (2 * MIB)

enum { ADVICE_POPULATE_READ = 22, NOTE_BITS = 1 << 16 };

struct known_mapping {
    struct range range;
    uint64_t inode;
    uintptr_t origin; /* where offset 0 would be */
    bool is_device, is_memory;
    int advice; /* about reading ahead */
};

/* What the last complete visit found, and what this one has found so far. */
static struct findings {
    long pid;
    uint64_t evictions;
    long written_blocks;
    struct ARRAY(struct known_mapping) mappings;
    struct regions present;
    struct regions written; /* present, or absent with an address in the heap */
} last, found;

/* Since that visit, by hash: the chunks with dropped pages, and the starts of new mappings. */
static struct notes {
    uint8_t dropped[NOTE_BITS / 8], mapped[NOTE_BITS / 8];
} notes;

static bool has_notes, has_new_advice, is_write_withdrawn, has_aliases;
static const struct regions none;
static long first_pid;
static bool is_repeated;                                        /* in this stop */
static size_t always_read_bytes, guessed_bytes, examined_bytes; /* in this visit */

struct walk {
    const struct mapping *mapping;
    range_visitor *visit;
    void *context;
    uintptr_t done;
    bool is_memory;   /* and not a file on a disk: reading a hole fills it */
    bool is_same;     /* `last` speaks of this file */
    bool is_stale;    /* any absent page may have been written since it was last read */
    bool is_small;    /* within ALWAYS_READ_BYTES */
    bool is_guessed;  /* any absent page may have been written, and the cache does not show it */
    bool has_handler; /* reading an absent page would wait for the program's userfaultfd */
    bool has_address, has_borrowed, is_advised, is_complete;
    enum { CACHE_UNASKED, CACHE_KNOWN, CACHE_CONCEALED, CACHE_REFUSED } cache;
};

void shared_init(void)
{
    first_pid = sys_call(SYS_getpid);
}

void shared_note_protection(int protection)
{
    if (!(protection & PROT_WRITE))
        GENC_STORE(is_write_withdrawn, true);
}

void shared_note_advice(void)
{
    GENC_STORE(has_new_advice, true);
}

void shared_note_alias(void)
{
    GENC_STORE(has_aliases, true);
}

static bool is_noted(const uint8_t *bits, uintptr_t index)
{
    return GENC_LOAD(bits[index % NOTE_BITS / 8]) >> index % 8 & 1;
}

static void note(uint8_t *bits, uintptr_t index)
{
    if (is_noted(bits, index))
        return;
    __atomic_or_fetch(&bits[index % NOTE_BITS / 8], 1U << index % 8, __ATOMIC_RELAXED);
    GENC_STORE(has_notes, true);
}

void shared_note_dropped(struct range range)
{
    size_t count = GENC_MIN(range_bytes(range) / CHUNK_BYTES + 1, (size_t)NOTE_BITS);
    for (size_t i = 0; i < count; i++)
        note(notes.dropped, range.start / CHUNK_BYTES + i);
    note(notes.dropped, (range.end - 1) / CHUNK_BYTES);
}

/* One more than the number of pages that the system has tried to evict; 0 if unknown. */
static uint64_t count_evictions(void)
{
    static struct byte_array text;
    if (descriptor_read("/proc/vmstat", &text) <= 0)
        return 0;
    const char *file = text_field(text.items, "pgscan_file ");
    const char *memory = text_field(text.items, "pgscan_anon ");
    return file && memory ? text_scan_number(&file, 10) + text_scan_number(&memory, 10) + 1 : 0;
}

static void count_first_evictions(void *unused)
{
    (void)unused;
    if (!last.evictions)
        last.evictions = count_evictions();
}

void shared_note_mapped(uintptr_t start, bool is_writable_file)
{
    static bool has_counted;
    note(notes.mapped, start / PAGE_BYTES);
    if (is_writable_file && !world_is_entered_here() &&
        !__atomic_exchange_n(&has_counted, true, __ATOMIC_RELAXED))
        world_enter(count_first_evictions, NULL);
}

static bool may_have_evicted(void)
{
    if (!found.evictions)
        found.evictions = count_evictions();
    return !found.evictions || found.evictions != last.evictions;
}

/* Whether the process has made a clean page of any file dirty. Some kernels do not count. */
static bool may_have_written_files(void)
{
    struct rusage usage = {0};
    if (!found.written_blocks && sys_call(SYS_getrusage, RUSAGE_SELF, &usage) == 0)
        found.written_blocks = usage.ru_oublock;
    return !found.written_blocks || found.written_blocks != last.written_blocks;
}

static void forget_stop(void)
{
    is_repeated = false;
}

void shared_begin(void)
{
    GENC_ASSERT(world_is_stopped());
    found.pid = sys_call(SYS_getpid);
    found.evictions = always_read_bytes = guessed_bytes = examined_bytes = 0;
    found.written_blocks = 0;
    ARRAY_CLEAR(&found.mappings);
    ARRAY_CLEAR(&found.present);
    ARRAY_CLEAR(&found.written);
}

size_t shared_end(bool is_complete)
{
    if (!is_complete || found.present.has_failed || found.written.has_failed)
        return examined_bytes;
    struct findings older = last;
    last = found;
    found = older;
    last.evictions = last.evictions ? last.evictions : older.evictions;
    regions_sort(&last.present);
    regions_sort(&last.written);
    if (has_notes)
        notes = (struct notes){0};
    has_notes = has_new_advice = false;
    is_repeated = true;
    world_add_cleanup(forget_stop);
    return examined_bytes;
}

static void look_for_address(const struct view *view, void *context)
{
    enum { WINDOW_BYTE = WINDOW_SHIFT / 8, ADDRESS_BYTES = WINDOW_BYTE + 1 };
    struct walk *walk = context;
    struct range heap = window_heap_used();
    const unsigned char *end = view->bytes + view->size;
    for (const unsigned char *at = view->bytes + WINDOW_BYTE;
         at < end && (at = memchr(at, (int)(heap.start >> WINDOW_SHIFT), (size_t)(end - at)));
         at++) {
        uintptr_t address = 0;
        memcpy(&address, at - WINDOW_BYTE, ADDRESS_BYTES);
        if (!range_holds(heap, address + sizeof address) && !range_holds(heap, address))
            continue;
        uintptr_t place = view->address + (uintptr_t)(at - view->bytes);
        regions_add(
            &found.written,
            (struct region){.range = range_pages((struct range){place - WINDOW_BYTE, place + 1})});
        walk->has_address = true;
        /* The rest of this page can add nothing. */
        at += GENC_MIN(align_up(place + 1, PAGE_BYTES) - place - 1, (size_t)(end - at) - 1);
    }
}

static void examine(struct range pages, void *context)
{
    struct walk *walk = context;
    walk->has_address = false;
    walk->is_complete &= memory_visit_touched(pages, walk->mapping, look_for_address, walk);
    if (walk->has_address || walk->is_small)
        walk->visit(pages, walk->context);
    else
        examined_bytes += range_bytes(pages);
}

static bool would_fault(struct range range)
{
    return sys_call(SYS_madvise, range.start, range_bytes(range), ADVICE_POPULATE_READ) == -EFAULT;
}

static void borrow(struct range range, void *context)
{
    struct walk *walk = context;
    struct runs runs = {examine, walk, range};
    walk->has_borrowed = true;
    /* Asking is much cheaper than a fault on each page beyond the end of a file. */
    if (would_fault(range)) {
        runs.pending.end = range.start;
        for (uintptr_t page = range.start; page < range.end; page += PAGE_BYTES)
            if (!would_fault((struct range){page, page + PAGE_BYTES}))
                runs_add_page(&runs, page);
    }
    runs_finish(&runs);
}

static void advise(const struct mapping *mapping, int advice)
{
    sys_call(SYS_madvise, mapping->range.start, range_bytes(mapping->range), advice);
}

/* A fault on a cached page may start the kernel reading further, holes included. */
static void borrow_cached(struct range range, void *context)
{
    struct walk *walk = context;
    if (!walk->is_memory && !walk->is_advised)
        advise(walk->mapping, MADV_RANDOM);
    walk->is_advised = !walk->is_memory;
    borrow(range, walk);
}

static void add_bytes(struct range range, void *total)
{
    *(size_t *)total += range_bytes(range);
}

/* gVisor calls every page resident, even one that has just been mapped. Under mlockall that is
 * true, so the test is not made. */
static bool mincore_tells(void)
{
    static bool is_proven;
    void *page = is_proven ? NULL : own_map(PAGE_BYTES);
    if (page) {
        struct range range = {(uintptr_t)page, (uintptr_t)page + PAGE_BYTES};
        size_t bytes = 0;
        bool is_locked = sys_call(SYS_madvise, page, PAGE_BYTES, MADV_DONTNEED) < 0;
        is_proven =
            is_locked || (pagemap_resident(range, add_bytes, &bytes) == range.end && !bytes);
        own_unmap(page, PAGE_BYTES);
    }
    return is_proven || !page;
}

/* So does Linux, if the caller may not write to the file. An answer with an absent page is true. */
static bool knows_cache(struct walk *walk)
{
    if (walk->cache == CACHE_UNASKED) {
        struct range range = walk->mapping->range;
        bool is_honest = (mappings_is_nameless_memory(walk->mapping) ||
                          sys_call(SYS_geteuid) == (long)getauxval(AT_EUID)) &&
                         mincore_tells();
        range.end = is_honest ? range.start + PAGE_BYTES : range.end;
        size_t bytes = 0;
        if (pagemap_resident(range, add_bytes, &bytes) != range.end)
            walk->cache = CACHE_REFUSED;
        else
            walk->cache = is_honest || bytes < range_bytes(range) ? CACHE_KNOWN : CACHE_CONCEALED;
    }
    return walk->cache == CACHE_KNOWN;
}

static bool is_guessable(const struct mapping *mapping)
{
    return range_bytes(mapping->range) <= GUESSED_BYTES ||
           range_holds(window_heap(), mapping->range.start);
}

static bool is_dropped(const struct walk *walk, uintptr_t address)
{
    /* Memory over a block stands in for the block, however it was written. */
    return is_noted(notes.dropped, address / CHUNK_BYTES) ||
           range_holds(window_heap(), walk->mapping->range.start);
}

/* `range` lies in one chunk, and all of it was `written` at the last visit or none. */
static void visit_absent(struct walk *walk, struct range range, bool was_written)
{
    bool dropped = is_dropped(walk, range.start);
    if (!was_written && !dropped && !walk->is_stale && !walk->is_guessed)
        return;
    bool is_suspect = was_written || (dropped && is_guessable(walk->mapping));
    bool reads_all = walk->is_guessed || (is_suspect && !walk->is_memory);
    if (!reads_all && knows_cache(walk))
        walk->is_complete &= pagemap_resident(range, borrow_cached, walk) == range.end;
    else if (reads_all || is_suspect)
        borrow(range, walk);
}

static void visit_present(struct range present, void *context)
{
    struct walk *walk = context;
    for (uintptr_t start = walk->done; start < present.start && !walk->has_handler;) {
        const struct region *written = NULL;
        struct range chunk = {start, align_down(start, CHUNK_BYTES) + CHUNK_BYTES};
        chunk.end = GENC_MIN(chunk.end, present.start);
        chunk = regions_split(walk->is_same ? &last.written : &none, chunk, &written);
        walk->has_borrowed = false;
        visit_absent(walk, chunk, written);
        /* A fault maps its neighbours too, those just unmapped included. */
        struct range near = {chunk.start - CHUNK_BYTES, chunk.end + CHUNK_BYTES};
        near = range_overlap(near, (struct range){walk->done, present.start});
        if (walk->has_borrowed)
            sys_call(SYS_madvise, near.start, range_bytes(near), MADV_DONTNEED);
        start = chunk.end;
    }
    if (range_bytes(present))
        walk->visit(present, walk->context);
    regions_add(&found.present, (struct region){.range = present});
    regions_add(&found.written, (struct region){.range = present});
    walk->done = present.end;
}

static bool visit_without_pagemap(struct walk *walk, struct range range, bool has_lost_pages)
{
    static struct regions present;
    struct range all = walk->mapping->range;
    for (uintptr_t at = align_down(all.start, CHUNK_BYTES); at < all.end; at += CHUNK_BYTES)
        has_lost_pages |= is_dropped(walk, at);
    if (!present_find(walk->mapping, has_lost_pages ? &none : &last.present, &present))
        return false;
    ARRAY_EACH (run, &present)
        if (range_bytes(range_overlap(run->range, range)))
            visit_present(range_overlap(run->range, range), walk);
    return true;
}

static bool swap_is_used(void)
{
    static struct byte_array text;
    if (descriptor_read("/proc/swaps", &text) <= 0)
        return true;
    const char *first_end = strchr(text.items, '\n');
    return !first_end || first_end[1];
}

/* Sets `known` to what is known of the mapping, asking the kernel only about one that is new. */
static bool recognise(struct walk *walk, struct range range, struct known_mapping *known)
{
    const struct mapping *mapping = walk->mapping;
    uintptr_t origin = mapping->range.start - mapping->offset;
    size_t index =
        range_search(last.mappings.items, last.mappings.count, sizeof *known, range.start);
    *known = index < last.mappings.count ? last.mappings.items[index] : (struct known_mapping){0};
    walk->is_same =
        known->range.start < range.end && known->inode == mapping->inode && known->origin == origin;
    walk->is_stale =
        !walk->is_same || range_bytes(range_overlap(known->range, range)) < range_bytes(range) ||
        last.pid != found.pid || is_noted(notes.mapped, mapping->range.start / PAGE_BYTES);
    known->range = range;
    if (walk->is_same && (known->is_memory || !has_new_advice))
        return true;
    *known = (struct known_mapping){range, mapping->inode, origin,
                                    .is_memory = mappings_is_memory(mapping)};
    if (mappings_is_nameless_memory(mapping))
        return true;
    const struct mapping_usage *usage = mappings_usage(mapping);
    known->is_device = usage && usage->is_device;
    known->advice = usage ? usage->advice : MADV_NORMAL;
    return usage != NULL;
}

static bool spend(size_t *spent_bytes, size_t most_bytes, struct range range)
{
    if (range_bytes(range) > most_bytes - *spent_bytes)
        return false;
    *spent_bytes += range_bytes(range);
    return true;
}

/* Whether it can be written without a mapping. */
static bool has_file(const struct mapping *mapping)
{
    return !mappings_is_nameless_memory(mapping) || text_after(mapping->name, "/memfd:");
}

/* Whether pages that the cache does not show are worth a guess. */
static bool may_hide_pages(struct walk *walk)
{
    bool is_inherited = last.pid != found.pid && found.pid != first_pid;
    /* A file's pages leave the cache on request too, and direct I/O never enters it. */
    return !walk->is_memory ||
           (walk->is_stale && !knows_cache(walk) && (is_inherited || walk->cache == CACHE_REFUSED));
}

bool shared_visit(long pagemap, const struct mapping *mapping, struct range range,
                  range_visitor *visit, void *context)
{
    /* Databases map gigabytes for reading, from files that they opened for writing. */
    bool is_only_read = !is_guessable(mapping) && mapping->protection == PROT_READ &&
                        !GENC_LOAD(is_write_withdrawn) && !mappings_is_memory(mapping);
    if (is_only_read || !mappings_may_write(mapping))
        return true;
    struct walk walk = {mapping, visit, context, range.start, .is_complete = true};
    struct known_mapping known;
    if (!recognise(&walk, range, &known) || !ARRAY_PUSH(&found.mappings, known))
        return false;
    if (known.is_device)
        return true;
    walk.is_memory = known.is_memory;
    walk.is_small = spend(&always_read_bytes, ALWAYS_READ_BYTES, range);

    bool may_swap = walk.is_memory && swap_is_used();
    bool is_evicted = (!walk.is_memory || may_swap) && may_have_evicted();
    bool is_swapped = false;
    if (may_swap || (walk.is_memory && survey_take()->userfault)) {
        const struct mapping_usage *usage = mappings_usage(mapping);
        if (!usage || (usage->swapped_bytes && (usage->userfault || !is_guessable(mapping))))
            return false;
        walk.has_handler = usage->userfault;
        is_swapped = usage->swapped_bytes;
    }
    bool has_lost_pages = walk.is_stale || is_evicted || is_swapped;
    bool may_be_aliased = !is_repeated && (has_file(mapping) || GENC_LOAD(has_aliases));
    walk.is_stale = has_lost_pages || walk.is_small || may_be_aliased;
    bool may_have_lost_writes = !walk.is_memory && may_have_written_files() && is_evicted;
    walk.is_guessed = is_swapped || (may_have_lost_writes && is_guessable(mapping)) ||
                      (!is_repeated && may_hide_pages(&walk) &&
                       spend(&guessed_bytes, GUESSED_BYTES, mapping->range));

    bool is_listed = pagemap < 0
                         ? visit_without_pagemap(&walk, range, has_lost_pages)
                         : pagemap_touched(pagemap, range, true, visit_present, &walk) == range.end;
    if (is_listed)
        visit_present((struct range){range.end, range.end}, &walk);
    if (walk.is_advised)
        advise(mapping, known.advice);
    return is_listed && walk.is_complete;
}
