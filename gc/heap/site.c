#include "gc/heap/site.h"

#include "base/array.h"
#include "base/hash_map.h"
#include "gc/heap/heap.h"
#include "gc/heap/pages.h"
#include "gc/heap/wrapper.h"
#include "scan/modules/modules.h"

#include <string.h>

/* A key that finds both its entries taken gets one this seldom, so that hot keys win in the end
 * and do not fight over a cache line. */
enum { MISSES_PER_EVICTION = 16 };

/* The whole cache is used once there have been this many evictions from its first part. */
enum { FIRST_CACHE_ENTRIES = 512, FIRST_EVICTIONS = 4 };

_Static_assert(WRAPPER_MAX_WORDS < SITE_COUNT - SITE_LIMIT, "a meaning can hold any frame");

uint64_t site_cache[SITE_CACHE_ENTRIES];
size_t site_cache_mask = FIRST_CACHE_ENTRIES - 1;
size_t site_fixed_limit_bytes;

static bool is_disabled, has_cached;

struct calls {
    uintptr_t frames[SITE_FRAMES];
};

/* Changed under the pages lock. Above a wrapper's meaning is its return address. */
static struct hash_map meanings = {.is_dense = true};
static struct ARRAY(struct calls) sites; /* from SITE_MALLOC + 1 on */

static void cache(uint64_t key, uint64_t meaning)
{
    static GENC_THREAD_LOCAL unsigned miss_count;
    if (GENC_LOAD(is_disabled) || site_meaning(key, key) < SITE_COUNT ||
        site_meaning(key ^ 1, key) < SITE_COUNT)
        return;
    size_t index = key & GENC_LOAD(site_cache_mask);
    if (GENC_LOAD(site_cache[index])) {
        if (GENC_LOAD(site_cache[index ^ 1]) && ++miss_count % MISSES_PER_EVICTION)
            return;
        if (miss_count == FIRST_EVICTIONS * MISSES_PER_EVICTION)
            GENC_STORE(site_cache_mask, SITE_CACHE_ENTRIES - 1);
        index ^= !GENC_LOAD(site_cache[index ^ 1]) || miss_count / MISSES_PER_EVICTION % 2;
    }
    GENC_STORE(has_cached, true);
    GENC_STORE(site_cache[index], key << SITE_KEY_SHIFT | meaning);
}

/* `frame_words` is 0 if the calls make a site. */
static uint64_t add_meaning(uint64_t key, const struct calls *calls, size_t depth,
                            size_t frame_words)
{
    pages_lock();
    uint64_t meaning = hash_map_get(&meanings, key);
    if (!meaning) {
        meaning = calls->frames[depth] << SITE_KEY_SHIFT | (SITE_LIMIT + frame_words);
        if (!frame_words) {
            bool is_numbered =
                SITE_MALLOC + sites.count + 1 < SITE_LIMIT && ARRAY_PUSH(&sites, *calls);
            meaning = SITE_MALLOC + (is_numbered ? sites.count : 0);
        }
        if (meaning != SITE_MALLOC && !hash_map_put(&meanings, key, meaning))
            meaning = SITE_MALLOC;
    }
    pages_unlock();
    return meaning;
}

static GENC_NOINLINE unsigned look_up(struct caller caller, size_t bytes)
{
    struct calls calls = {{0}};
    uint64_t key = caller.address;
    for (size_t depth = 0; depth < SITE_FRAMES; depth++) {
        calls.frames[depth] = depth ? caller.stack[-1] : caller.address;
        uint64_t meaning = hash_map_get(&meanings, key << SITE_KEY_SHIFT | 1);
        if (!meaning) {
            if (heap_lock_depth)
                break; /* a signal handler has interrupted the allocator */
            size_t frame_words = depth + 1 < SITE_FRAMES
                                     ? wrapper_frame_words(calls.frames[depth], caller.stack, bytes)
                                     : 0;
            meaning = add_meaning(key << SITE_KEY_SHIFT | 1, &calls, depth, frame_words);
        }
        meaning %= SITE_COUNT;
        cache(key, meaning);
        if (meaning < SITE_LIMIT)
            return (unsigned)meaning;
        key = site_step(&caller.stack, key, meaning);
    }
    return SITE_MALLOC;
}

unsigned site_of(struct caller caller, size_t bytes)
{
    unsigned site = site_cached(caller);
    return GENC_LIKELY(site) ? site : look_up(caller, bytes);
}

static bool is_unloaded_wrapper(uint64_t meaning)
{
    uintptr_t pc = meaning >> SITE_KEY_SHIFT;
    return pc && !range_bytes(modules_extent(pc - 1));
}

/* Sites stay, so that a module which is loaded again and again uses up no numbers. */
void site_forget_unloaded(void)
{
    pages_lock();
    hash_map_forget(&meanings, is_unloaded_wrapper);
    pages_unlock();
    for (size_t index = 0; index <= GENC_LOAD(site_cache_mask); index++)
        if (GENC_LOAD(site_cache[index]) % SITE_COUNT >= SITE_LIMIT)
            GENC_STORE(site_cache[index], 0);
}

size_t site_frames(unsigned site, uintptr_t frames[SITE_FRAMES])
{
    size_t index = (size_t)site - SITE_MALLOC - 1;
    size_t count = 0;
    for (; index < sites.count && count < SITE_FRAMES && sites.items[index].frames[count]; count++)
        frames[count] = sites.items[index].frames[count];
    return count;
}

void site_raise_fixed_limit(size_t bytes)
{
    if (!GENC_LOAD(is_disabled))
        GENC_STORE(site_fixed_limit_bytes, bytes);
}

void site_disable_fast_path(void)
{
    GENC_STORE(site_fixed_limit_bytes, 0);
    __atomic_store_n(&is_disabled, true, __ATOMIC_SEQ_CST);
    if (!__atomic_exchange_n(&has_cached, false, __ATOMIC_SEQ_CST))
        return;
    /* Entry by entry, since other threads must never read half of one. */
    for (size_t index = 0; index < SITE_CACHE_ENTRIES; index++)
        if (GENC_LOAD(site_cache[index]))
            GENC_STORE(site_cache[index], 0);
}

void site_enable_fast_path(void)
{
    GENC_STORE(is_disabled, false);
}
