#include "tests/api/model.h"

#include <stddef.h>

static bool reach(bool *reached, int node)
{
    if (node == NO_NODE || reached[node])
        return false;
    reached[node] = true;
    return true;
}

/* Extends `reached` to all that it leads to, by the definition and with no cleverness. */
static void close_over(const struct model *model, bool *reached, bool follows_soft)
{
    for (int i = 0; i < ROOTS; i++)
        reach(reached, model->roots[i]);
    for (bool grew = true; grew;) {
        grew = false;
        for (int i = 0; i < NODES; i++) {
            const struct model_node *node = &model->nodes[i];
            if (!reached[i])
                continue;
            if (node->finalizer != NO_FINALIZER)
                grew |= reach(reached, node->finalizer_data);
            for (const struct model_link *link = node->links; link < node->links + LINKS; link++)
                if (link->kind == LINK_ENTRY  ? reached[link->key]
                    : link->kind == LINK_SOFT ? follows_soft
                                              : link->kind != LINK_WEAK)
                    grew |= reach(reached, link->target);
        }
    }
}

static void clear_links_to(struct model *model, int target, enum link_kind kind)
{
    for (struct model_node *node = model->nodes; node < model->nodes + NODES; node++)
        for (struct model_link *link = node->links; link < node->links + LINKS; link++)
            if (link->kind == kind && (kind == LINK_ENTRY ? link->key : link->target) == target)
                link->target = NO_NODE;
}

static const char *apply_weak(struct model *model, const struct outcome *outcome,
                              enum cycles cycles, int *index)
{
    bool live[NODES] = {0};
    close_over(model, live, cycles != SHORTAGE);
    for (int i = 0; i < NODES; i++) {
        struct model_node *node = &model->nodes[ *index = i];
        if (cycles == SHORTAGE && !live[i])
            clear_links_to(model, i, LINK_SOFT);
        if (!outcome->weak_cleared[i]) {
            if (cycles != ANY_CYCLES && node->is_observed && !live[i])
                return "a weak reference outlived a full cycle";
            continue;
        }
        if (live[i] || !node->is_observed)
            return "a weak reference was cleared wrongly";
        node->is_observed = false;
        clear_links_to(model, i, LINK_WEAK);
        clear_links_to(model, i, LINK_ENTRY);
        if (node->finalizer == REGISTERED)
            node->finalizer = QUEUED;
    }
    return NULL;
}

/* The program can still get at whatever a weak reference yields or a finalizer will be given. */
static const char *apply_phantom(struct model *model, const struct outcome *outcome,
                                 enum cycles cycles, int *index)
{
    bool needed[NODES];
    for (int i = 0; i < NODES; i++)
        needed[i] = model->nodes[i].is_observed || model->nodes[i].finalizer == QUEUED;
    close_over(model, needed, true);
    for (int i = 0; i < NODES; i++) {
        struct model_node *node = &model->nodes[ *index = i];
        if (outcome->phantom_enqueued[i] && (needed[i] || !node->exists))
            return "a block was reclaimed wrongly";
        if (outcome->phantom_enqueued[i])
            node->exists = false;
        else if (cycles != ANY_CYCLES && node->exists && !needed[i])
            return "a dead block outlived a full cycle";
    }
    return NULL;
}

const char *model_apply(struct model *model, const struct outcome *outcome, enum cycles cycles,
                        int *node)
{
    const char *broken = apply_weak(model, outcome, cycles, node);
    return broken ? broken : apply_phantom(model, outcome, cycles, node);
}

bool model_is_pointed_to(const struct model *model, int target)
{
    bool found = false;
    for (int i = 0; i < ROOTS; i++)
        found |= model->roots[i] == target;
    for (const struct model_node *node = model->nodes; node < model->nodes + NODES; node++) {
        if (!node->exists)
            continue;
        found |= node->finalizer != NO_FINALIZER && node->finalizer_data == target;
        for (const struct model_link *link = node->links; link < node->links + LINKS; link++)
            found |=
                link->target == target && (link->kind == LINK_STRONG || link->kind == LINK_ENTRY);
    }
    return found;
}

void model_free(struct model *model, int node)
{
    for (enum link_kind kind = LINK_HANDLE; kind < LINK_KINDS; kind++)
        clear_links_to(model, node, kind);
    model->nodes[node] = (struct model_node){0};
}
