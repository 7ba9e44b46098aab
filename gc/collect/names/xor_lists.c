#include "gc/collect/names/xor_lists.h"

#include "gc/collect/names/surroundings.h"

enum {
    SURE_STEPS = 32, /* a walk this long is a list, wherever it ends */
    RING_STEPS = 4,  /* any constant leads round a ring of four */
};

/* By call site, modulo the length. */
static struct list_kind {
    unsigned site;
    size_t offset_bytes;
} kinds[16];

static struct list_kind *kind_of(struct block node)
{
    return &kinds[word_site(*node.word) % GENC_COUNT(kinds)];
}

bool xor_lists_own(struct block holder, uintptr_t at)
{
    const struct list_kind *kind = kind_of(holder);
    return kind->site == word_site(*holder.word) && kind->offset_bytes == at - holder.start;
}

static bool is_small_link(uint64_t link)
{
    return link && link % GRANULE_BYTES == 0 && link < name_xor_limit();
}

/* Links may point to a member, so nodes are named by addresses at one depth in like blocks. */
static bool find_node(uintptr_t address, struct block like, size_t depth, struct block *node)
{
    return block_find(address, node) && address - node->start == depth &&
           word_site(*node->word) >= SITE_MALLOC &&
           (word_site(*node->word) == word_site(*like.word) ||
            unit_of(address)->class_index == unit_of(like.start)->class_index);
}

static uint64_t link_of(struct block node, size_t offset_bytes)
{
    uint64_t link = 0;
    if (offset_bytes + sizeof link <= node.slot_bytes)
        surroundings_read(node, offset_bytes, sizeof link, &link);
    return link;
}

static void try_end(struct name_samples *samples, struct block end, size_t offset_bytes,
                    uintptr_t address)
{
    struct block node;
    /* A larger block cannot be read from inside a visit, so the walk will tell. */
    if (find_node(address, end, address - block_at(address).start, &node) &&
        (node.slot_bytes >= PAGE_BYTES || is_small_link(link_of(node, offset_bytes))))
        ARRAY_PUSH(&samples->ends,
                   (struct list_end){end.start + address - node.start, {address, offset_bytes}});
}

void xor_lists_find_ends(struct name_samples *samples, const uint64_t *link_places,
                         const struct view *view)
{
    const size_t period_bytes = 64 * sizeof(uintptr_t);
    const uintptr_t view_end = view->address + view->size;
    uint64_t places =
        heap_holds(view->address) ? link_places[unit_of(view->address)->class_index] : 0;
    if (!places)
        return;
    for (struct block end = block_at(view->address); end.start < view_end;
         end.start += end.slot_bytes)
        for (uint64_t rest = places; rest; rest &= rest - 1) {
            size_t offset_bytes = align_down(size_minus(view->address, end.start), period_bytes) +
                                  sizeof(uintptr_t) * (size_t)__builtin_ctzl(rest);
            for (; offset_bytes < GENC_MIN(end.slot_bytes, view_end - end.start);
                 offset_bytes += period_bytes) {
                uintptr_t address = view_load(view, end.start + offset_bytes, sizeof address);
                if (heap_holds(address))
                    try_end(samples, end, offset_bytes, address);
            }
        }
}

struct walk {
    void (*visit)(struct block node, void *context); /* NULL for a trial */
    void *context;
};

/* Returns whether it is a list. Each step can be undone, so a walk ends or comes back to its start.
 */
static bool walk_from(struct list_end end, const struct walk *walk)
{
    struct block first;
    struct block node;
    if (!block_find(end.link.node, &first))
        return false;
    size_t depth = end.link.node - first.start;
    uintptr_t previous = end.previous;
    uintptr_t address = end.link.node;
    size_t step_count = 0;
    bool is_ring = false;
    while (!is_ring && find_node(address, first, depth, &node) &&
           (walk->visit || step_count < SURE_STEPS)) {
        if (walk->visit)
            walk->visit(node, walk->context);
        uintptr_t next = link_of(node, end.link.offset_bytes) ^ previous;
        previous = address;
        address = next;
        step_count++;
        is_ring = previous == end.previous && address == end.link.node;
    }
    if (step_count >= SURE_STEPS && (!address || is_ring))
        *kind_of(first) = (struct list_kind){word_site(*first.word), end.link.offset_bytes};
    return step_count >= SURE_STEPS ||
           (is_ring ? step_count > RING_STEPS : !address && step_count > 1);
}

static bool try_walk(struct list_end end, const struct walk *walk)
{
    if (!walk_from(end, &(struct walk){0}))
        return false;
    walk_from(end, walk);
    return true;
}

static bool try_neighbours(const struct link *links, size_t count, const struct walk *walk)
{
    for (const struct link *one = links; one < links + count; one++)
        for (const struct link *other = links; other < links + count; other++)
            if (one != other && one->offset_bytes == other->offset_bytes &&
                try_walk((struct list_end){one->node, *other}, walk)) {
                walk_from((struct list_end){other->node, *one}, walk);
                return true;
            }
    return false;
}

bool xor_lists_walk(struct name_samples *samples, void (*visit)(struct block node, void *context),
                    void *context)
{
    const struct walk walk = {visit, context};
    bool has_list = false;
    ARRAY_EACH (end, &samples->ends)
        has_list |= try_walk(*end, &walk);
    samples->ends.count = 0;
    for (unsigned class_index = 0; class_index < CLASS_COUNT; class_index++) {
        has_list |=
            try_neighbours(samples->links[class_index], samples->link_counts[class_index], &walk);
        samples->link_counts[class_index] = 0;
    }
    return has_list;
}
