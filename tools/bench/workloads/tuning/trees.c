/* Binary trees of many depths, built and walked beside one that lives throughout. */
#include "workload.h"

enum { LONG_LIVED_DEPTH = 18, LEAST_DEPTH = 4, MOST_DEPTH = 16, TICK_DEPTH = 2 };

struct node {
    struct node *left, *right;
    int depth, label;
};

static struct node *tree_build(int depth, int label)
{
    struct node *node = TAKE(sizeof *node);
    node->depth = depth;
    node->label = label;
    node->left = depth ? tree_build(depth - 1, label + 1) : NULL;
    node->right = depth ? tree_build(depth - 1, label + 2) : NULL;
    if (depth == TICK_DEPTH)
        tick();
    return node;
}

/* Sums the tree and drops it. */
static uint64_t tree_consume(struct node *node)
{
    uint64_t sum = (uint64_t)node->label;
    if (node->depth == TICK_DEPTH)
        tick();
    if (node->left)
        sum += tree_consume(node->left) + tree_consume(node->right);
    drop(node);
    return sum;
}

uint64_t workload_run(void)
{
    struct node *long_lived = tree_build(LONG_LIVED_DEPTH, 0);
    uint64_t sum = 0;
    for (int depth = LEAST_DEPTH; depth <= MOST_DEPTH; depth += 4)
        for (size_t i = scaled(2500000 >> depth); i > 0; i--)
            sum = mix(sum, tree_consume(tree_build(depth, (int)i)));
    return mix(sum, tree_consume(long_lived));
}
