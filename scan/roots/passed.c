/* Wrappers only append to a log. It is condensed in each stop, and whenever it has doubled. */
#include "scan/roots/passed.h"

#include "base/check.h"
#include "base/hash_map.h"
#include "base/range.h"
#include "base/window.h"
#include "scan/os/readable.h"

#include <string.h>
#include <sys/uio.h>

/* Requests that never end would fill the memory, so past the most, their kind counts as omitted. */
enum { FEWEST_ENTRIES = 1024, MOST_ENTRIES = 1 << 20, ADDRESS_BITS = 48 };

struct entry {
    uint64_t key, value;
    int64_t opened : 56; /* how many requests start; -1 where one ends */
    unsigned kind : 8;
};

static struct ARRAY(struct entry) entries;
static size_t condensed_count;
static unsigned omitted_kinds; /* a bit for each */
static long locker;            /* the process that holds the lock, or 0 */
static uintptr_t readable_page;
static signal_mask own_signals;

static bool is_request(enum passed_kind kind)
{
    return kind == PASSED_AIO || kind == PASSED_URING;
}

static bool is_signal(enum passed_kind kind)
{
    return !is_request(kind) && kind != PASSED_FOR_GOOD;
}

static void omit(enum passed_kind kind)
{
    __atomic_or_fetch(&omitted_kinds, 1U << kind, __ATOMIC_RELAXED);
}

static uint64_t mix(uint64_t first, uint64_t second)
{
    uint64_t product = first * HASH_MAP_MULTIPLIER;
    return ((product ^ product >> 32) + second) * HASH_MAP_MULTIPLIER | 1;
}

/* Moves each key's count of open requests to the entry where it last rose from zero, and zeroes the
 * values of all its entries before that. Keys whose hashes are equal count as one. */
static bool settle_requests(void)
{
    struct hash_map firsts = {0}; /* the index of that entry, plus one */
    bool is_done = true;
    ARRAY_EACH (entry, &entries) {
        if (!entry->opened)
            continue;
        uint64_t key = mix(entry->key, entry->kind);
        size_t first = hash_map_get(&firsts, key);
        if (first && entries.items[first - 1].opened > 0) {
            entries.items[first - 1].opened += entry->opened;
            entry->opened = 0;
        } else if (entry->opened > 0) {
            is_done = is_done && hash_map_put(&firsts, key, (size_t)(entry - entries.items) + 1);
        }
    }
    for (size_t i = 0; is_done && i < entries.count; i++) {
        struct entry *entry = &entries.items[i];
        size_t first = hash_map_get(&firsts, mix(entry->key, entry->kind));
        if (is_request(entry->kind) &&
            (!first || i < first - 1 || entries.items[first - 1].opened <= 0))
            *entry = (struct entry){0};
    }
    hash_map_release(&firsts);
    return is_done;
}

static void drop_duplicates(void)
{
    struct hash_map places = {0};
    size_t count = 0;
    ARRAY_EACH (entry, &entries) {
        uint64_t hash = mix(mix(entry->key, entry->kind), entry->value);
        size_t place = hash_map_get(&places, hash);
        const struct entry *same = &entries.items[place ? place - 1 : 0];
        bool is_known = place && same->key == entry->key && same->value == entry->value &&
                        same->kind == entry->kind;
        if (!entry->opened && (is_known || !entry->value))
            continue;
        entries.items[count++] = *entry;
        hash_map_put(&places, hash, count);
    }
    entries.count = count;
    hash_map_release(&places);
}

static void condense(void)
{
    bool is_overfull = !settle_requests() || condensed_count > MOST_ENTRIES;
    ARRAY_EACH (entry, &entries) {
        if (is_overfull && entry->opened > 0)
            omit(entry->kind);
        if (is_overfull && is_request(entry->kind))
            *entry = (struct entry){0};
    }
    drop_duplicates();
    condensed_count = entries.count;
}

bool passed_lock(signal_mask *program_mask)
{
    long self = sys_call(SYS_getpid);
    if (!signals_set_mask(SIGNALS_ALL, program_mask)) {
        omit(PASSED_FOR_GOOD);
        return false;
    }
    long holder = 0;
    while (!__atomic_compare_exchange_n(&locker, &holder, self, false, __ATOMIC_ACQUIRE,
                                        __ATOMIC_RELAXED)) {
        /* A raw fork came in the middle of a change, or another process shares this memory. */
        if (holder != self) {
            omit(PASSED_FOR_GOOD);
            signals_set_mask(*program_mask, NULL);
            return false;
        }
        holder = 0;
        sys_nap(NS_PER_US);
    }
    return true;
}

void passed_unlock(signal_mask program_mask)
{
    if (entries.count > 2 * condensed_count + FEWEST_ENTRIES)
        condense();
    readable_page = 0; /* A global is a root. */
    __atomic_store_n(&locker, 0, __ATOMIC_RELEASE);
    signals_set_mask(program_mask, NULL);
}

static void append(struct entry entry)
{
    GENC_ASSERT(GENC_LOAD(locker));
    if (!ARRAY_PUSH(&entries, entry))
        omit(entry.kind);
}

void passed_open(enum passed_kind kind, uint64_t key, uint64_t name)
{
    append((struct entry){key, name, 1, kind});
}

void passed_close(enum passed_kind kind, uint64_t key)
{
    append((struct entry){key, 0, -1, kind});
}

static uint64_t heap_address(uint64_t value)
{
    uint64_t address = value & (((uint64_t)1 << ADDRESS_BITS) - 1);
    return range_holds(window_heap(), address) ? address : 0;
}

void passed_add(enum passed_kind kind, uint64_t key, uint64_t value)
{
    if (heap_address(value))
        append((struct entry){key, heap_address(value), 0, kind});
}

static bool is_readable(uintptr_t page)
{
    if (!page || (page != readable_page && readable_ask(page) == READABLE_NO))
        return false;
    readable_page = page;
    return true;
}

bool passed_copy(void *to, uintptr_t from, size_t bytes)
{
    GENC_ASSERT(GENC_LOAD(locker) && bytes <= PAGE_BYTES);
    if (!is_readable(align_down(from, PAGE_BYTES)) ||
        !is_readable(align_down(from + bytes - 1, PAGE_BYTES)))
        return false;
    memcpy(to, (const void *)from, bytes);
    return true;
}

void passed_add_vector(enum passed_kind kind, uint64_t key, uintptr_t vector, size_t count)
{
    struct iovec part;
    for (size_t i = 0; i < GENC_MIN(count, (size_t)UIO_MAXIOV) &&
                       passed_copy(&part, vector + i * sizeof part, sizeof part);
         i++)
        passed_add(kind, key, (uintptr_t)part.iov_base);
}

void passed_note(enum passed_kind kind, uint64_t key, uint64_t value)
{
    signal_mask mask = 0;
    if (is_signal(kind))
        __atomic_or_fetch(&own_signals, SIGNALS_ONE(key), __ATOMIC_RELAXED);
    if (!heap_address(value) || !passed_lock(&mask))
        return;
    passed_add(kind, key, value);
    passed_unlock(mask);
}

void passed_release(enum passed_kind kind)
{
    GENC_ASSERT(GENC_LOAD(locker));
    ARRAY_EACH (entry, &entries)
        if (entry->kind == kind)
            *entry = (struct entry){0};
    __atomic_and_fetch(&omitted_kinds, ~(1U << kind), __ATOMIC_RELAXED);
}

bool passed_has_signals(void)
{
    ARRAY_EACH (entry, &entries)
        if (is_signal(entry->kind))
            return true;
    return false;
}

enum fate { FATE_ROOT, FATE_DORMANT, FATE_GONE };

static enum fate fate_of(const struct entry *entry, const struct passed_outlook *outlook)
{
    if (!is_signal(entry->kind) || outlook->pending & SIGNALS_ONE(entry->key) ||
        (entry->kind == PASSED_TIMER && !outlook->are_timers_listed))
        return FATE_ROOT;
    bool may_be_sent =
        entry->kind == PASSED_EVENT || (entry->kind == PASSED_TIMER && outlook->has_timers);
    return may_be_sent ? FATE_DORMANT : FATE_GONE;
}

void passed_list(const struct passed_outlook *outlook, struct word_array *words)
{
    GENC_ASSERT(GENC_LOAD(locker));
    condense();
    ARRAY_EACH (entry, &entries) {
        enum fate fate = fate_of(entry, outlook);
        if (fate == FATE_ROOT)
            ARRAY_PUSH(words, entry->value);
        else if (fate == FATE_GONE)
            *entry = (struct entry){0};
    }
}

signal_mask passed_own_signals(void)
{
    return GENC_LOAD(own_signals);
}

const char *passed_omission(void)
{
    return GENC_LOAD(omitted_kinds) ? "values that the kernel holds could not be recorded" : NULL;
}
