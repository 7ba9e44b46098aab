#include "gc/collect/origins/origins.h"

#include "base/hash_map.h"
#include "base/lock.h"
#include "base/own.h"

#define CHUNK_BYTES (16 * KIB)

/* Only markers and the sweep take the lock, so neither a stop nor a fork finds it held. */
static struct lock lock;
static struct hash_map by_key; /* sites, and origins */
static struct site_account *sites;
static size_t origin_count;
static bool are_incomplete;

static ptrdiff_t cohorts[COHORTS];
static uint32_t cycle;

struct site_account *origins_sites(void)
{
    return sites;
}

size_t origins_count(void)
{
    return origin_count;
}

bool origins_are_incomplete(void)
{
    return are_incomplete;
}

struct origin *origin_find(unsigned site, unsigned class_index)
{
    return (struct origin *)hash_map_get(&by_key, hash_map_pair(site, class_index));
}

struct site_account *origins_find_site(unsigned site)
{
    return (struct site_account *)hash_map_get(&by_key, hash_map_pair(site, CLASS_COUNT));
}

/* Accounts are never closed. */
static void *new_account(size_t bytes)
{
    static struct range spare;
    if (range_bytes(spare) < bytes) {
        uintptr_t chunk = (uintptr_t)own_alloc(CHUNK_BYTES);
        if (!chunk)
            return NULL;
        spare = (struct range){chunk, chunk + CHUNK_BYTES};
    }
    spare.start += bytes;
    return (void *)(spare.start - bytes);
}

static struct site_account *site_get(unsigned site)
{
    struct site_account *account = origins_find_site(site);
    if (account)
        return account;
    account = new_account(sizeof *account);
    if (!account || !hash_map_put(&by_key, hash_map_pair(site, CLASS_COUNT), (uintptr_t)account))
        return NULL;
    *account = (struct site_account){.site = site, .next = sites};
    return sites = account;
}

static struct origin *open_origin(unsigned site, unsigned class_index)
{
    struct site_account *account = site_get(site);
    struct origin *origin = account ? new_account(sizeof *origin) : NULL;
    if (!origin)
        return NULL;
    *origin = (struct origin){.site = account,
                              .next = account->origins,
                              .class_index = class_index,
                              .is_convicted = account->is_convicted};
    if (!hash_map_put(&by_key, hash_map_pair(site, class_index), (uintptr_t)origin))
        return NULL;
    origin_count++;
    return account->origins = origin;
}

struct origin *origin_get(unsigned site, unsigned class_index)
{
    static struct site_account unlisted_site;
    static struct origin unlisted = {.site = &unlisted_site};
    if (site < SITE_MALLOC)
        return NULL;
    struct origin *origin = origin_find(site, class_index);
    if (GENC_LIKELY(origin))
        return origin;
    lock_acquire(&lock);
    origin = origin_find(site, class_index);
    origin = origin ? origin : open_origin(site, class_index);
    are_incomplete |= !origin;
    lock_release(&lock);
    return origin ? origin : &unlisted;
}

uint32_t origins_begin_cycle(void)
{
    return ++cycle;
}

void origin_add_waiting(struct origin *origin, unsigned cohort, size_t bytes)
{
    GENC_ADD(cohorts[cohort], (ptrdiff_t)bytes);
    if (!origin)
        return;
    GENC_ADD(origin->waiting_bytes, (ptrdiff_t)bytes);
    GENC_STORE(origin->last_loss_cycle, cycle);
    if (!GENC_LOAD(origin->first_loss_cycle))
        GENC_STORE(origin->first_loss_cycle, cycle);
}

void origin_remove_waiting(struct origin *origin, unsigned cohort, size_t bytes)
{
    GENC_ADD(cohorts[cohort], -(ptrdiff_t)bytes);
    if (origin)
        GENC_ADD(origin->waiting_bytes, -(ptrdiff_t)bytes);
}

void origin_charge(struct origin *origin, ptrdiff_t bytes)
{
    GENC_ADD(origin->held_bytes, bytes);
}

size_t cohort_bytes(unsigned cohort)
{
    return (size_t)GENC_MAX(GENC_LOAD(cohorts[cohort % COHORTS]), 0);
}

void cohort_reset(unsigned cohort)
{
    GENC_STORE(cohorts[cohort % COHORTS], 0);
}

void origins_note_life(struct block block, slot_word word, bool freed)
{
    struct origin *origin = origin_find(word_site(word), unit_of(block.start)->class_index);
    if (origin)
        GENC_STORE(origin->shows_life, true);
    if (freed && state_is_lost(word_state(word)))
        origin_remove_waiting(origin, word_state(word) & STATE_COHORT_MASK, block.slot_bytes);
    else if (freed && origin)
        origin_charge(origin, -(ptrdiff_t)block.slot_bytes);
}

static void settle_entry(struct origin_changes *changes, size_t index)
{
    slot_word word = changes->entries[index].word;
    ptrdiff_t bytes = changes->entries[index].bytes;
    if (!bytes)
        return;
    struct origin *origin = origin_get(word_site(word), changes->entries[index].class_index);
    if (bytes > 0)
        origin_add_waiting(origin, word_state(word) & STATE_COHORT_MASK, (size_t)bytes);
    else
        origin_remove_waiting(origin, word_state(word) & STATE_COHORT_MASK, (size_t)-bytes);
    changes->entries[index].bytes = 0;
}

void origin_changes_settle(struct origin_changes *changes)
{
    for (size_t index = 0; index < GENC_COUNT(changes->entries); index++)
        settle_entry(changes, index);
}

void origin_changes_add(struct origin_changes *changes, slot_word word, unsigned class_index,
                        ptrdiff_t bytes)
{
    size_t index =
        (word_site(word) + 3 * word_state(word) + 5 * class_index) % GENC_COUNT(changes->entries);
    if (changes->entries[index].word != word ||
        changes->entries[index].class_index != class_index) {
        settle_entry(changes, index);
        changes->entries[index].word = word;
        changes->entries[index].class_index = (uint8_t)class_index;
    }
    changes->entries[index].bytes += bytes;
}
