/* Lost blocks that point to each other are the vertices of a graph, and a vertex's mark is its
 * number. Its strongly connected components are found by Tarjan's algorithm, and then taken in
 * order, each passing on to the next what leads to it. */
#include "gc/observe/check/lost.h"

#include "gc/heap/span.h"
#include "gc/observe/check/site_sets.h"

#define FINISHED UINT32_MAX

struct vertex {
    uintptr_t start;
    uint32_t first_edge, end_edge;
    uint32_t low;         /* 0 until it is visited; FINISHED once its component is listed */
    uint32_t direct_site; /* of a directly lost block that leads here, plus 1 */
    site_set sites;       /* of the blocks in earlier components that lead here */
    bool ends_component;  /* in `order` */
};

struct step {
    uint32_t vertex, next_edge, index;
};

struct numbers ARRAY(uint32_t);

struct graph {
    struct tracer *tracer;
    struct sums *sums;
    struct block scanned;
    struct ARRAY(struct vertex) vertices;
    struct numbers edges, open;
    struct numbers order; /* components, each after all that it leads to */
    struct ARRAY(struct step) path;
    uint32_t visit_count;
    struct site_sets sets;
    struct {
        site_set from, result;
        uint32_t site;
    } last_union; /* along a list or a tree, it repeats */
};

static struct vertex *vertex_at(const struct graph *graph, uint32_t number)
{
    return &graph->vertices.items[number - 1];
}

/* 0 if memory runs out. */
static uint32_t number_of(struct graph *graph, struct block block)
{
    uint32_t *mark = tracer_mark(graph->tracer, block);
    if (!*mark && ARRAY_PUSH(&graph->vertices, (struct vertex){.start = block.start}))
        *mark = (uint32_t)graph->vertices.count;
    return *mark;
}

static uint32_t add_edge(const struct tracer_edge *edge, void *context)
{
    struct graph *graph = context;
    uint32_t to = edge->to.start == graph->scanned.start ? 0 : number_of(graph, edge->to);
    if (to)
        ARRAY_PUSH(&graph->edges, to);
    return 0;
}

static void add_edges(struct block block, void *context)
{
    struct graph *graph = context;
    uint32_t mark = *tracer_mark(graph->tracer, block);
    if (mark >= MARK_ENCODED || word_site(*block.word) == SITE_FREED)
        return;
    uint32_t first_edge = (uint32_t)graph->edges.count;
    graph->scanned = block;
    tracer_from_block(graph->tracer, block, mark);
    uint32_t number = graph->edges.count > first_edge ? number_of(graph, block) : 0;
    if (number) {
        vertex_at(graph, number)->first_edge = first_edge;
        vertex_at(graph, number)->end_edge = (uint32_t)graph->edges.count;
    }
}

static void enter(struct graph *graph, uint32_t number)
{
    struct vertex *vertex = vertex_at(graph, number);
    vertex->low = ++graph->visit_count;
    ARRAY_PUSH(&graph->open, number);
    ARRAY_PUSH(&graph->path, (struct step){number, vertex->first_edge, vertex->low});
}

static void list_component(struct graph *graph, uint32_t root)
{
    for (uint32_t number = 0; number != root;) {
        number = graph->open.items[--graph->open.count];
        vertex_at(graph, number)->low = FINISHED;
        ARRAY_PUSH(&graph->order, number);
    }
    vertex_at(graph, root)->ends_component = true;
}

static void find_components(struct graph *graph, uint32_t first)
{
    for (enter(graph, first); graph->path.count;) {
        struct step *step = &graph->path.items[graph->path.count - 1];
        struct vertex *vertex = vertex_at(graph, step->vertex);
        if (step->next_edge == vertex->end_edge) {
            if (vertex->low == step->index)
                list_component(graph, step->vertex);
            graph->path.count--;
            continue;
        }
        uint32_t next = graph->edges.items[step->next_edge];
        if (vertex_at(graph, next)->low) {
            vertex->low = GENC_MIN(vertex->low, vertex_at(graph, next)->low);
            step->next_edge++;
        } else {
            enter(graph, next);
        }
    }
}

/* What leads to a component, and so to each of its blocks. */
struct cause {
    uint32_t direct_site; /* plus 1 */
    site_set sites;
    uintptr_t direct_start; /* of its own block that counts as direct, if nothing leads to it */
};

static site_set with_site_of(struct graph *graph, site_set sites, struct block block)
{
    struct allocation allocation = allocation_of(block);
    if (!allocation.is_own)
        return sites;
    uint32_t site = sums_site(graph->sums, block, allocation);
    __auto_type last = &graph->last_union;
    if (!last->result || last->site != site || (last->from != sites && last->result != sites)) {
        last->from = sites;
        last->site = site;
        last->result = site_sets_join(&graph->sets, sites, site_sets_single(&graph->sets, site));
    }
    return last->result;
}

/* As in Valgrind, a cycle's lowest block is the direct one. */
static struct cause find_cause(struct graph *graph, const uint32_t *members, size_t count)
{
    struct cause cause = {0};
    uintptr_t lowest = UINTPTR_MAX;
    for (size_t i = 0; i < count; i++) {
        const struct vertex *vertex = vertex_at(graph, members[i]);
        struct block block = block_at(vertex->start);
        cause.direct_site = cause.direct_site ? cause.direct_site : vertex->direct_site;
        cause.sites = site_sets_join(&graph->sets, cause.sites, vertex->sites);
        if (count > 1)
            cause.sites = with_site_of(graph, cause.sites, block);
        if (!cause.direct_site && block.start < lowest && allocation_of(block).is_own)
            lowest = block.start;
    }
    if (!cause.direct_site && lowest != UINTPTR_MAX) {
        struct block block = block_at(lowest);
        cause.direct_site = sums_site(graph->sums, block, allocation_of(block)) + 1;
        cause.direct_start = lowest;
    }
    return cause;
}

static void count_member(struct graph *graph, struct block block, struct cause cause)
{
    struct snapshot *snapshot = graph->sums->snapshot;
    struct allocation allocation = allocation_of(block);
    if (!allocation.is_own)
        return;
    bool is_direct = block.start == cause.direct_start;
    struct snapshot_amount amount = {allocation.bytes, 1};
    uint32_t site = sums_site(graph->sums, block, allocation);
    sums_add(graph->sums, block, allocation, is_direct ? FATE_DIRECT : FATE_INDIRECT);
    if (!is_direct) {
        struct snapshot_loss loss = {.site = site, .direct_site = cause.direct_site - 1};
        uint64_t key = hash_map_pair(site, loss.direct_site);
        amount_add(&SNAPSHOT_KEYED(snapshot, SNAPSHOT_LOSSES, key, loss)->amount, amount);
    }
    if (cause.sites) {
        struct snapshot_reached fresh = {
            .site = site, .set = site_sets_write(&graph->sets, cause.sites, snapshot)};
        struct snapshot_reached *reached =
            SNAPSHOT_KEYED(snapshot, SNAPSHOT_REACHED, hash_map_pair(site, fresh.set), fresh);
        amount_add(is_direct ? &reached->direct : &reached->indirect, amount);
    }
}

static void count_component(struct graph *graph, const uint32_t *members, size_t count)
{
    struct cause cause = find_cause(graph, members, count);
    for (size_t i = 0; i < count; i++) {
        const struct vertex *vertex = vertex_at(graph, members[i]);
        struct block block = block_at(vertex->start);
        count_member(graph, block, cause);
        site_set sites = vertex->end_edge ? with_site_of(graph, cause.sites, block) : 0;
        for (uint32_t edge = vertex->first_edge; edge < vertex->end_edge; edge++) {
            struct vertex *next = vertex_at(graph, graph->edges.items[edge]);
            next->direct_site = next->direct_site ? next->direct_site : cause.direct_site;
            next->sites = site_sets_join(&graph->sets, next->sites, sites);
        }
    }
}

static void count_components(struct graph *graph)
{
    for (uint32_t number = 1; number <= graph->vertices.count; number++)
        if (!vertex_at(graph, number)->low)
            find_components(graph, number);
    const uint32_t *order = graph->order.items;
    for (size_t end = graph->order.count, start = end; start-- > 0;)
        if (!start || vertex_at(graph, order[start - 1])->ends_component) {
            count_component(graph, order + start, end - start);
            end = start;
        }
}

static void count_if_alone(struct block block, void *context)
{
    struct graph *graph = context;
    if (!*tracer_mark(graph->tracer, block))
        sums_add(graph->sums, block, allocation_of(block), FATE_DIRECT);
}

void lost_classify(struct tracer *tracer, struct sums *sums, size_t expected_count)
{
    struct graph graph = {.tracer = tracer, .sums = sums};
    /* Room that stays untouched costs nothing, unlike growing. */
    if (!ARRAY_RESERVE(&graph.vertices, expected_count) ||
        !ARRAY_RESERVE(&graph.edges, expected_count))
        graph.vertices.has_failed = graph.edges.has_failed = false;
    tracer->visit = add_edge;
    tracer->context = &graph;
    span_each_block(add_edges, &graph);
    tracer->context = NULL;
    size_t count = graph.vertices.count;
    span_each_block(count_if_alone, &graph);
    bool has_room = !graph.vertices.has_failed && !graph.edges.has_failed &&
                    ARRAY_RESERVE(&graph.open, count) && ARRAY_RESERVE(&graph.order, count) &&
                    ARRAY_RESERVE(&graph.path, count);
    if (has_room)
        count_components(&graph);
    else
        tracer->failure = "no memory for the lost blocks";
    ARRAY_RELEASE(&graph.vertices);
    ARRAY_RELEASE(&graph.edges);
    ARRAY_RELEASE(&graph.open);
    ARRAY_RELEASE(&graph.order);
    ARRAY_RELEASE(&graph.path);
    site_sets_release(&graph.sets);
}
