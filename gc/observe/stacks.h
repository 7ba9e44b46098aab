/* The call tree: every recorded stack is a node, whose parent is the stack of its callers.
 * Looking up what exists takes no lock. Nodes never move or go away.
 *
 * Recursion would make the tree grow with run time. So once a call has recurred often, a stack
 * that repeats it is folded onto the earlier occurrence: each frame still calls the next. */
#pragma once

#include "base/lock.h"
#include "format/snapshot.h"
#include "gc/observe/map.h"
#include "scan/frame.h"

#include <string.h>

enum {
    STACK_EMPTY = 0, /* the root */
    STACK_BITS = 23,
    STACK_DEPTH_MAX = 256,
};

/* A call instruction, or wherever a signal struck. Number 0 is left out of stacks. */
struct call {
    uint32_t number;
    struct frame_rule rule;
};

/* A node, and how many frames lie between it and the root. */
struct stack {
    uint32_t node;
    uint32_t depth;
};

struct stack_node {
    uint32_t parent;
    uint32_t call;
    struct snapshot_amount allocated, reclaimed; /* added to atomically */
};

struct stacks {
    struct map calls;    /* by pc */
    struct map children; /* by node and call */
    uint32_t epoch;      /* changes when a module has been unloaded */
    uint32_t node_count;
    struct lock lock; /* after the collector's, before the heap's */
};

GENC_SHARED struct stacks stacks;

/* False when memory runs out. */
bool stacks_init(void);

struct call stacks_add_call(uintptr_t pc);
struct stack stacks_add_child(struct stack parent, uint32_t call);

GENC_INLINE struct call stacks_call(uintptr_t pc)
{
    uint64_t value = map_get(&stacks.calls, pc);
    struct call call;
    memcpy(&call, &value, sizeof call);
    return GENC_LIKELY(value) ? call : stacks_add_call(pc);
}

GENC_INLINE struct stack stacks_child(struct stack parent, uint32_t call)
{
    if (GENC_UNLIKELY(!call))
        return parent;
    uint64_t value = map_get(&stacks.children, map_pair(parent.node, call));
    struct stack child;
    memcpy(&child, &value, sizeof child);
    return GENC_LIKELY(value) ? child : stacks_add_child(parent, call);
}

/* The same stack, of which only the innermost `count` frames are known to be right. */
uint32_t stacks_cut(struct stack stack, uint32_t count);

/* Forgets the calls of unloaded modules. Must run between an unload and the next load. */
void stacks_refresh(void);

struct stack_node *stacks_node(uint32_t node);

/* Lock held. The call at `pc`, in the module that is there now; 0 when memory runs out. */
uint32_t stacks_number_call(uintptr_t pc);

/* Lock held. Stores at most `capacity` calls, innermost first, and returns their count. */
size_t stacks_list(uint32_t node, uint32_t *calls, size_t capacity);

/* Lock held. The frame's module is a number for modules_get. */
struct snapshot_frame stacks_frame(uint32_t call);
