#include "gc/collect/names/xor_lists.h"

#include "gc/collect/names/surroundings.h"

enum {
    SURE_STEPS = 32, /* a walk this long is a list, wherever it ends */
    RING_STEPS = 4,  /* any constant leads round a ring of four */
    KNOWN_PAIRS = 8,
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
                   (struct list_end){end.start + address - node.start, {address, offset_bytes, 0}});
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
    enum xor_shape *shape; /* the greatest that has been visited */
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
    bool has_turned = false; /* as any walk does at a zero */
    while (!is_ring && find_node(address, first, depth, &node) &&
           (walk->visit || step_count < SURE_STEPS)) {
        if (walk->visit)
            walk->visit(node, walk->context);
        uintptr_t next = link_of(node, end.link.offset_bytes) ^ previous;
        has_turned |= next == previous;
        previous = address;
        address = next;
        step_count++;
        is_ring = previous == end.previous && address == end.link.node;
    }
    if (step_count >= SURE_STEPS && !has_turned && (!address || is_ring))
        *kind_of(first) = (struct list_kind){word_site(*first.word), end.link.offset_bytes};
    if (walk->visit)
        *walk->shape = GENC_MAX(
            *walk->shape, is_ring && !has_turned && step_count >= SURE_STEPS ? XOR_RING : XOR_LIST);
    if (has_turned)
        return step_count >= SURE_STEPS;
    if (is_ring && step_count <= RING_STEPS)
        return link_of(first, end.link.offset_bytes) != link_of(node, end.link.offset_bytes);
    return step_count >= SURE_STEPS || is_ring || (!address && step_count > 1);
}

/* By class, neighbours in the lists of the last search. The samples may miss a list that a stopped
 * thread was changing, or be crowded by another's nodes. */
static struct list_end known_pairs[CLASS_COUNT][KNOWN_PAIRS];

/* A list changes most at the nodes that the program starts from. */
static struct list_end further_on(struct list_end pair)
{
    struct block node;
    for (size_t i = 0; i < SURE_STEPS / 2 && block_find(pair.link.node, &node); i++) {
        uintptr_t next = link_of(node, pair.link.offset_bytes) ^ pair.previous;
        if (!next)
            break;
        pair.previous = pair.link.node;
        pair.link.node = next;
    }
    return pair;
}

/* Where walks may start: known pairs, and sampled links, whose neighbour may be any other. */
struct starts {
    const struct walk *outer;
    size_t count;
    uintptr_t last_node;
    struct start {
        struct list_end pair;
        uintptr_t walked_from; /* by the last walk that came by */
    } items[KNOWN_PAIRS + SAMPLES_LINKS];
};

static void visit_and_note(struct block node, void *context)
{
    struct starts *starts = context;
    starts->outer->visit(node, starts->outer->context);
    for (struct start *start = starts->items; start < starts->items + starts->count; start++)
        if (start->pair.link.node == node.start)
            start->walked_from = starts->last_node;
    starts->last_node = node.start;
}

static bool have_been_walked(const struct starts *starts, uintptr_t one, uintptr_t other)
{
    for (const struct start *start = starts->items; start < starts->items + starts->count; start++)
        if ((start->pair.link.node == one && start->walked_from == other) ||
            (start->pair.link.node == other && start->walked_from == one))
            return true;
    return false;
}

/* A wrong pair can lead a long way between two lists that lie alike, so every pair is tried. */
static void try_neighbours(struct list_end *known, const struct link *links, size_t link_count,
                           const struct walk *outer)
{
    struct starts starts = {.outer = outer, .count = KNOWN_PAIRS + link_count};
    for (size_t i = 0; i < starts.count; i++)
        starts.items[i].pair =
            i < KNOWN_PAIRS ? known[i] : (struct list_end){0, links[i - KNOWN_PAIRS]};
    memset(known, 0, KNOWN_PAIRS * sizeof *known);
    const struct walk walk = {visit_and_note, &starts, outer->shape};
    size_t found_count = 0;
    for (size_t i = 0; i < starts.count; i++)
        for (size_t j = 0; j < (i < KNOWN_PAIRS ? 1 : link_count); j++) {
            struct list_end pair = starts.items[i].pair;
            starts.last_node = pair.previous = i < KNOWN_PAIRS ? pair.previous : links[j].node;
            if (pair.previous == pair.link.node ||
                (i >= KNOWN_PAIRS && links[j].offset_bytes != pair.link.offset_bytes) ||
                !walk_from(pair, &(struct walk){0}) ||
                have_been_walked(&starts, pair.previous, pair.link.node))
                continue;
            walk_from(pair, &walk);
            starts.last_node = pair.link.node;
            walk_from((struct list_end){pair.link.node, {pair.previous, pair.link.offset_bytes, 0}},
                      &walk);
            if (found_count < KNOWN_PAIRS)
                known[found_count++] = further_on(pair);
        }
}

enum xor_shape xor_lists_walk(struct name_samples *samples,
                              void (*visit)(struct block node, void *context), void *context)
{
    enum xor_shape shape = XOR_NO_LIST;
    const struct walk walk = {visit, context, &shape};
    ARRAY_EACH (end, &samples->ends)
        if (walk_from(*end, &(struct walk){0}))
            walk_from(*end, &walk);
    samples->ends.count = 0;
    for (unsigned class_index = 0; class_index < CLASS_COUNT; class_index++) {
        if (samples->link_counts[class_index])
            try_neighbours(known_pairs[class_index], samples->links[class_index],
                           samples->link_counts[class_index], &walk);
        samples->link_counts[class_index] = 0;
    }
    return shape;
}
