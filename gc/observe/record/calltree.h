/* The call tree: every recorded stack is a node, whose parent is the stack of its callers.
 * Looking up what exists takes no lock. Nodes never move or go away.
 *
 * Recursion would make the tree grow with run time. So once a call has recurred often, a stack
 * that repeats it is folded onto the earlier occurrence: each frame still calls the next. */
#pragma once

#include "base/hash_map.h"
#include "base/lock.h"
#include "format/snapshot.h"
#include "scan/modules/frame.h"

#include <string.h>

enum {
    STACK_EMPTY = 0, /* the root */
    STACK_BITS = 22,
    STACK_DEPTH_MAX = 256,
};

/* A call instruction, or wherever a signal struck. Number 0 is unknown, and is left out. */
struct call {
    uint32_t number;
    struct frame_rule rule;
};

/* A node, and how many frames lie between it and the root. */
struct branch {
    uint32_t node;
    uint32_t depth;
};

struct calltree {
    struct hash_map calls;    /* by pc */
    struct hash_map children; /* by node and call */
    uint32_t epoch;           /* changes when a module has been unloaded */
    uint32_t node_count;
    struct lock lock; /* taken with heap_lock, and never held while taking another */
};

GENC_SHARED struct calltree calltree;

/* False when memory runs out. */
bool calltree_init(void);

struct call calltree_add_call(uintptr_t pc);
struct branch calltree_add_child(struct branch parent, uint32_t call);

GENC_INLINE struct call calltree_call(uintptr_t pc)
{
    uint64_t value = hash_map_get(&calltree.calls, pc);
    struct call call;
    memcpy(&call, &value, sizeof call);
    return GENC_LIKELY(value) ? call : calltree_add_call(pc);
}

GENC_INLINE struct branch calltree_child(struct branch parent, uint32_t call)
{
    if (GENC_UNLIKELY(!call))
        return parent;
    uint64_t value = hash_map_get(&calltree.children, hash_map_pair(parent.node, call));
    struct branch child;
    memcpy(&child, &value, sizeof child);
    return GENC_LIKELY(value) ? child : calltree_add_child(parent, call);
}

/* If `call` is one that a function makes to itself, in `callee_pc`, and has recurred often enough
 * to be folded: the function's code. Otherwise empty. */
struct range calltree_folded_function(uint32_t call, uintptr_t callee_pc);

/* The same stack, of which only the innermost `count` frames are known to be right. */
uint32_t calltree_cut(struct branch stack, uint32_t count);

/* Forgets the calls of unloaded modules. Must run between an unload and the next load. */
void calltree_refresh(void);

/* Another node for the same stack, which remembers a small number. */
uint32_t calltree_label(uint32_t node, unsigned label);
unsigned calltree_label_of(uint32_t node);

/* Lock held. The call at `pc`, in the module that is there now; 0 when memory runs out. */
uint32_t calltree_number_call(uintptr_t pc);

/* Lock held. Stores at most `capacity` calls, innermost first, and returns their count. */
size_t calltree_list(uint32_t node, uint32_t *calls, size_t capacity);

/* Lock held. The frame's module is a number for modules_get. */
struct snapshot_frame calltree_frame(uint32_t call);
