/* Trees of typed nodes that are mostly numbers, of which the latest few hundred live. */
#include "collector.h"
#include "workload.h"

enum { LIVE_TREES = 512, DEPTH = 6 };

struct body {
    uint64_t mass;
    struct body *left;
    double position[3];
    struct body *right;
};

static collector_layout layout;

static struct body *bodies_new(int depth, uint64_t mass)
{
    struct body *body = checked(collector_malloc_typed(sizeof *body, layout));
    body->mass = mass;
    if (depth > 0) {
        body->left = bodies_new(depth - 1, mass + 1);
        body->right = bodies_new(depth - 1, mass / 2);
    }
    return body;
}

uint64_t workload_run(void)
{
    static struct body *trees[LIVE_TREES];
    const size_t pointers[] = {offsetof(struct body, left), offsetof(struct body, right)};
    layout = collector_layout_new(sizeof(struct body), pointers, COUNT_OF(pointers));
    uint64_t sum = 0;
    for (size_t i = scaled(120000); i > 0; i--) {
        for (struct body *body = trees[i % LIVE_TREES]; body; body = body->right)
            sum = mix(sum, body->mass);
        trees[i % LIVE_TREES] = bodies_new(DEPTH, i);
        tick_now();
    }
    return sum;
}
