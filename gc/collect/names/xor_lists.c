#include "gc/collect/names/xor_lists.h"

#include "gc/collect/names/surroundings.h"

enum {
    SURE_STEPS = 32,    /* a walk this long is a list, wherever it ends */
    RING_STEPS = 4,     /* any constant leads round a ring of four */
    PROOF_STEPS = 256,  /* chance does not lead so far without a repeat, and then close */
    PROOF_STEPS_MIN = 8 /* for each of several lists that make up as many */
};

/* Or as much, in fewer nodes. */
#define PROOF_BYTES (256 * KIB)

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
                   (struct list_end){end.start + address - node.start, {address, offset_bytes, 0}});
}

void xor_lists_find_ends(struct name_samples *samples, const struct link_places *wanted,
                         const struct view *view)
{
    const size_t period_bytes = 64 * sizeof(uintptr_t);
    const uintptr_t view_end = view->address + view->size;
    if (!heap_holds(view->address) || !unit_of(view->address)->start)
        return;
    uint64_t places = wanted->by_class[unit_of(view->address)->class_index];
    for (struct block end = block_at(view->address); end.start < view_end;
         end.start += end.slot_bytes, end.word++)
        for (uint64_t rest =
                 places | wanted->by_site[word_site(GENC_LOAD(*end.word)) % SAMPLES_SITES];
             rest; rest &= rest - 1) {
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

/* A link of zero turns a walk back. A thread may have been stopped before it set that link. */
enum ending { ENDS_ASTRAY, ENDS_TURNING, ENDS_IN_NULL, ENDS_AT_START, ENDS_NOT_YET };

struct walk {
    xor_visitor *visit; /* NULL for a trial */
    void *context;
    const struct link *links;
    size_t link_count;

    enum ending ending;
    size_t step_count;
    bool has_marked;
    uint32_t met_links;
};

_Static_assert(SAMPLES_LINKS <= 32, "a bit for each");

static bool is_among(uintptr_t address, const uintptr_t *path, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (path[i] == address)
            return true;
    return false;
}

/* Each step can be undone, so a walk ends or comes back to its first node. A true one meets no node
 * twice. Returns whether it is a list. */
static bool walk_from(struct list_end end, struct walk *walk)
{
    struct block first;
    if (!block_find(end.link.node, &first))
        return false;
    struct block node = first;
    uintptr_t path[PROOF_STEPS];
    uintptr_t previous = end.previous;
    uintptr_t address = end.link.node;
    size_t count = 0;
    for (walk->ending = ENDS_NOT_YET;
         walk->ending == ENDS_NOT_YET && (walk->visit || count < SURE_STEPS);) {
        if (!find_node(address, first, end.link.node - first.start, &node) ||
            is_among(address, path, count < PROOF_STEPS ? count : 1)) {
            walk->ending = ENDS_ASTRAY;
            break;
        }
        if (count < PROOF_STEPS)
            path[count] = address;
        count++;
        walk->has_marked |= walk->visit && walk->visit(node, walk->context);
        for (size_t i = 0; i < walk->link_count; i++)
            walk->met_links |= (uint32_t)(walk->links[i].node == node.start) << i;
        uintptr_t next = link_of(node, end.link.offset_bytes) ^ previous;
        walk->ending = !next                                              ? ENDS_IN_NULL
                       : next == previous                                 ? ENDS_TURNING
                       : next == end.link.node && address == end.previous ? ENDS_AT_START
                                                                          : ENDS_NOT_YET;
        previous = address;
        address = next;
    }
    walk->step_count += count;
    bool is_whole = walk->ending == ENDS_IN_NULL || walk->ending == ENDS_AT_START;
    if (count >= SURE_STEPS && is_whole)
        *kind_of(first) = (struct list_kind){word_site(*first.word), end.link.offset_bytes};
    if (walk->ending == ENDS_AT_START && count <= RING_STEPS)
        return link_of(first, end.link.offset_bytes) != link_of(node, end.link.offset_bytes);
    return is_whole ? count > 1 : count >= SURE_STEPS / (walk->ending == ENDS_TURNING ? 2 : 1);
}

/* Returns whether the two neighbours lie in a ring, or in a list with both its ends. */
static bool walk_both_ways(struct list_end pair, struct walk *walk)
{
    walk_from(pair, walk);
    if (walk->ending == ENDS_AT_START)
        return true;
    bool has_end = walk->ending == ENDS_IN_NULL;
    walk_from((struct list_end){pair.link.node, {pair.previous, pair.link.offset_bytes, 0}}, walk);
    return has_end && walk->ending == ENDS_IN_NULL;
}

/* A wrong pair can lead a long way between two lists that lie alike, so every pair is tried. */
static bool try_neighbours(const struct link *links, size_t count, const struct xor_keeper *keeper)
{
    bool has_found = false;
    uint32_t placed_links = 0;
    size_t proven_count = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < count && !(placed_links >> i & 1); j++) {
            struct list_end pair = {links[j].node, links[i]};
            if (pair.previous == pair.link.node || placed_links >> j & 1 ||
                links[j].offset_bytes != pair.link.offset_bytes ||
                !walk_from(pair, &(struct walk){0}))
                continue;
            has_found = true;
            struct walk walk = {keeper->keep_node, keeper->context, links, .link_count = count};
            if (!walk_both_ways(pair, &walk) || walk.step_count < PROOF_STEPS_MIN)
                continue;
            placed_links |= walk.met_links;
            /* Any other list has just been kept from its ends. */
            if (walk.ending != ENDS_AT_START && !walk.has_marked)
                continue;
            proven_count += walk.step_count;
            if (proven_count >= PROOF_STEPS ||
                proven_count * unit_of(pair.link.node)->slot_bytes >= PROOF_BYTES)
                walk_both_ways(pair, &(struct walk){keeper->keep_site, .context = keeper->context});
        }
    return has_found;
}

bool xor_lists_walk(struct name_samples *samples, const struct xor_keeper *keeper)
{
    bool has_found = false;
    ARRAY_EACH (end, &samples->ends)
        if (walk_from(*end, &(struct walk){0})) {
            walk_from(*end, &(struct walk){keeper->keep_node, .context = keeper->context});
            has_found = true;
        }
    samples->ends.count = 0;
    for (unsigned group = 0; group < SAMPLES_LINK_GROUPS; group++) {
        has_found |= try_neighbours(samples->links[group], samples->link_counts[group], keeper);
        samples->link_counts[group] = 0;
    }
    return has_found;
}
