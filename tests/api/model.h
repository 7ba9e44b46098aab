/* A model of Java's reachability over a graph of numbered nodes. It knows nothing of genc. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { NODES = 256, ROOTS = 12, LINKS = 3, NO_NODE = -1 };

enum link_kind { LINK_STRONG, LINK_HANDLE, LINK_SOFT, LINK_WEAK, LINK_ENTRY, LINK_KINDS };

/* An entry is a map of the node's own, from `key` to `target`. A cleared link has no target. */
struct model_link {
    enum link_kind kind;
    int target, key;
};

struct model_node {
    bool exists;
    uint64_t id;
    struct model_link links[LINKS];
    bool is_observed; /* its weak observer has not been cleared */
    enum { NO_FINALIZER, REGISTERED, QUEUED } finalizer;
    int finalizer_data;
};

struct model {
    struct model_node nodes[NODES];
    int roots[ROOTS];
};

/* What one or more cycles did to each node's observers. */
struct outcome {
    bool weak_cleared[NODES], phantom_enqueued[NODES];
};

enum cycles { ANY_CYCLES, ONE_FULL_CYCLE, SHORTAGE };

/* Checks that the outcome is allowed and, unless it comes from ANY_CYCLES, that nothing is missing
 * from it. Then applies it. Returns the rule that was broken, with its node, or NULL. */
const char *model_apply(struct model *model, const struct outcome *outcome, enum cycles cycles,
                        int *node);

/* Whether any node or root would be left dangling if `node` were freed. */
bool model_is_pointed_to(const struct model *model, int node);
void model_free(struct model *model, int node);
