/* Random directed graphs, full of cycles. Each is searched breadth first once a few newer exist. */
#include "workload.h"

enum { VERTEX_COUNT = 10000, EDGES_PER_VERTEX = 5, LIVE_GRAPHS = 6 };

struct edge {
    struct edge *next;
    struct vertex *target;
    uint32_t weight;
};

struct vertex {
    struct edge *edges;
    struct vertex *next_queued;
    uint64_t distance;
    double position[3];
};

static struct vertex **graph_build(uint64_t *random)
{
    struct vertex **vertices = TAKE(VERTEX_COUNT * sizeof(struct vertex *));
    for (size_t i = 0; i < VERTEX_COUNT; i++) {
        vertices[i] = TAKE(sizeof(struct vertex));
        *vertices[i] = (struct vertex){0};
        tick();
    }
    for (size_t i = 0; i < VERTEX_COUNT; i++) {
        for (int k = 0; k < EDGES_PER_VERTEX; k++) {
            struct edge *edge = TAKE(sizeof *edge);
            size_t target = random_below(random, VERTEX_COUNT);
            *edge = (struct edge){vertices[i]->edges, vertices[target], 1 + target % 9};
            vertices[i]->edges = edge;
        }
        tick();
    }
    return vertices;
}

static uint64_t graph_search(struct vertex *start)
{
    uint64_t sum = 0;
    struct vertex *last = start;
    start->distance = 1;
    for (struct vertex *vertex = start; vertex; vertex = vertex->next_queued) {
        sum += vertex->distance;
        for (struct edge *edge = vertex->edges; edge; edge = edge->next) {
            if (edge->target->distance)
                continue;
            edge->target->distance = vertex->distance + edge->weight;
            last = last->next_queued = edge->target;
        }
        tick();
    }
    return sum;
}

static void graph_free(struct vertex **vertices)
{
    for (size_t i = 0; i < VERTEX_COUNT; i++) {
        for (struct edge *edge = vertices[i]->edges, *next; edge; edge = next) {
            next = edge->next;
            free(edge);
        }
        free(vertices[i]);
        tick();
    }
    free(vertices);
}

uint64_t workload_run(void)
{
    struct vertex **graphs[LIVE_GRAPHS] = {0};
    uint64_t random = 1, sum = 0;
    size_t count = scaled(180);
    for (size_t i = 0; i < count + LIVE_GRAPHS; i++) {
        struct vertex **oldest = graphs[i % LIVE_GRAPHS];
        if (oldest)
            sum = mix(sum, graph_search(oldest[0]));
        if (oldest && workload_frees)
            graph_free(oldest);
        graphs[i % LIVE_GRAPHS] = i < count ? graph_build(&random) : NULL;
    }
    return sum;
}
