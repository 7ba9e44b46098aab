#include "gc/observe/record/ignore.h"

#include "base/hash_map.h"
#include "gc/collect/collect.h"
#include "gc/collect/state/client.h"
#include "gc/heap/word_arrays.h"

#include <errno.h>

static const char root_name[] = "genc_leaks_ignore";

/* Under the collector's lock. Values are roots. Keys stay for good, so they are no addresses. */
static struct hash_map ignored;

static uint64_t key_of(struct block block)
{
    return words_number(block.word) + 1;
}

static void visit_roots(root_visitor *visit, void *context, bool young_only)
{
    (void)young_only;
    const struct hash_map_entry *entries = ignored.table->entries;
    struct view view = {(uintptr_t)entries, (const void *)entries,
                        (ignored.table->mask + 1) * sizeof *entries};
    visit(&(struct root){.kind = ROOT_MAPPING, .name = root_name, .view = view}, context);
}

static void on_release(struct block block, enum release_cause cause)
{
    (void)cause;
    if (hash_map_get(&ignored, key_of(block)))
        hash_map_put(&ignored, key_of(block), 0);
}

bool ignore_add(const void *pointer)
{
    static struct client client = {.visit_roots = visit_roots, .released = on_release};
    struct block block;
    int error = EINVAL;
    collect_lock();
    if (block_find((uintptr_t)pointer, &block) && word_site(*block.word) != SITE_FREED) {
        bool is_first = !ignored.table;
        error = hash_map_put(&ignored, key_of(block), block.start) ? 0 : ENOMEM;
        if (!error && is_first)
            client_attach(&client);
        if (!error)
            client_watch(block);
    }
    collect_unlock();
    if (error)
        errno = error;
    return !error;
}

bool ignore_is_root(const struct root *root)
{
    return root->name == root_name;
}
