#include "gc/observe/record/calltree.h"

#include "base/array.h"
#include "base/own.h"
#include "gc/heap/heap.h"
#include "scan/modules/modules.h"

enum {
    CHUNK_NODES = 1 << 13,
    NODES_MAX = 1 << STACK_BITS,

    /* Nodes that are not frames have one of these as their call, plus a count or a label. */
    CUT_CALL = 1 << 29,
    LABEL_CALL = 1 << 30,

    /* A call that is already among the nearest frames is kept while its budget lasts. Directly
     * under itself it adds one stack for each level; otherwise it may double their number. */
    NEAR_FRAMES = 4,
    NEAR_BUDGET = 1024,
    BRANCHING_COST = 16,
    /* Any other recursion is kept until the tree has this many nodes. */
    UNFOLDED_NODES = 1 << 17,
};

struct calltree_node {
    uint32_t parent, call;
};

struct call_record {
    uintptr_t pc;
    struct range function;
    uint32_t module;
    uint32_t spent; /* of NEAR_BUDGET */
};

struct calltree calltree;

static struct calltree_node **chunks;
static struct ARRAY(struct call_record) call_records;
static struct hash_map call_numbers; /* by module and pc, so that they outlast an unload */

static struct calltree_node *calltree_node(uint32_t node)
{
    return &chunks[node / CHUNK_NODES][node % CHUNK_NODES];
}

static struct call_record *call_record(uint32_t call)
{
    return &call_records.items[call];
}

static bool node_add(uint32_t parent, uint32_t call)
{
    uint32_t node = calltree.node_count;
    if (node == NODES_MAX)
        return false;
    struct calltree_node **chunk = &chunks[node / CHUNK_NODES];
    if (!*chunk)
        *chunk = own_map(CHUNK_NODES * sizeof **chunk);
    if (!*chunk)
        return false;
    *calltree_node(node) = (struct calltree_node){.parent = parent, .call = call};
    calltree.node_count++;
    return true;
}

bool calltree_init(void)
{
    if (!chunks)
        chunks = own_map(NODES_MAX / CHUNK_NODES * sizeof(void *));
    return chunks && (calltree.node_count || node_add(STACK_EMPTY, 0));
}

uint32_t calltree_number_call(uintptr_t pc)
{
    uint32_t module = modules_find(pc - 1);
    uint64_t key = pc ^ (uint64_t)module << 48;
    uint32_t call = (uint32_t)hash_map_get(&call_numbers, key);
    if (call)
        return call;
    call = (uint32_t)GENC_MAX(call_records.count, 1); /* 0 stands for none */
    if (call == NODES_MAX || !ARRAY_RESIZE(&call_records, call + 1) ||
        !hash_map_put(&call_numbers, key, call))
        return 0;
    *call_record(call) = (struct call_record){.pc = pc, .module = module};
    return call;
}

/* Stores a struct call or a struct branch. If that fails, it is worked out again next time. */
static void remember(struct hash_map *map, uint64_t key, const void *pair)
{
    uint64_t value;
    memcpy(&value, pair, sizeof value);
    hash_map_put(map, key, value);
}

struct call calltree_add_call(uintptr_t pc)
{
    struct call call = {0};
    if (pc < PAGE_BYTES)
        return call;
    heap_lock(&calltree.lock);
    call.number = calltree_number_call(pc);
    if (call.number) {
        uint32_t module = call_record(call.number)->module;
        call.rule =
            frame_rule_find(module == SNAPSHOT_NONE ? NULL : modules_get(module)->frame_table, pc,
                            &call_record(call.number)->function);
        remember(&calltree.calls, pc, &call);
    }
    heap_unlock(&calltree.lock);
    return call;
}

/* Finds the ancestor that stands for `call` on top of `parent`, if the recursion is to be folded.
 */
static bool fold(struct branch parent, uint32_t call, struct branch *out)
{
    bool folds_all = calltree.node_count >= UNFOLDED_NODES;
    uint32_t reach = GENC_MIN(parent.depth, folds_all ? STACK_DEPTH_MAX : NEAR_FRAMES);
    for (*out = parent; reach; reach--) {
        const struct calltree_node *node = calltree_node(out->node);
        if (node->call == call) {
            struct call_record *record = call_record(call);
            if (folds_all || record->spent >= NEAR_BUDGET)
                return true;
            record->spent += out->node == parent.node ? 1 : BRANCHING_COST;
            return false;
        }
        *out = (struct branch){node->parent, out->depth - 1};
    }
    return false;
}

struct branch calltree_add_child(struct branch parent, uint32_t call)
{
    uint64_t key = hash_map_pair(parent.node, call);
    heap_lock(&calltree.lock);
    uint64_t value = hash_map_get(&calltree.children, key);
    struct branch child;
    memcpy(&child, &value, sizeof child);
    if (!value && !fold(parent, call, &child))
        child = node_add(parent.node, call)
                    ? (struct branch){calltree.node_count - 1, parent.depth + 1}
                    : (struct branch){STACK_EMPTY, 0};
    if (child.node != STACK_EMPTY)
        remember(&calltree.children, key, &child);
    heap_unlock(&calltree.lock);
    return child;
}

struct range calltree_folded_function(uint32_t call, uintptr_t callee_pc)
{
    struct range function = {0};
    heap_lock(&calltree.lock);
    if (call && call_record(call)->spent >= NEAR_BUDGET &&
        range_holds(call_record(call)->function, callee_pc - 1))
        function = call_record(call)->function;
    heap_unlock(&calltree.lock);
    return function;
}

uint32_t calltree_cut(struct branch stack, uint32_t count)
{
    return calltree_child(stack, CUT_CALL + count).node;
}

uint32_t calltree_label(uint32_t node, unsigned label)
{
    return calltree_child((struct branch){node, 0}, LABEL_CALL + label).node;
}

unsigned calltree_label_of(uint32_t node)
{
    uint32_t call = calltree_node(node)->call;
    return call >= LABEL_CALL ? call - LABEL_CALL : 0;
}

static bool call_is_stale(uint64_t value)
{
    struct call call;
    memcpy(&call, &value, sizeof call);
    uint32_t module = call_record(call.number)->module;
    return module == SNAPSHOT_NONE || !modules_get(module)->link_map;
}

void calltree_refresh(void)
{
    heap_lock(&calltree.lock);
    if (modules_refresh()) {
        hash_map_forget(&calltree.calls, call_is_stale);
        GENC_ADD(calltree.epoch, 1);
    }
    heap_unlock(&calltree.lock);
}

size_t calltree_list(uint32_t node, uint32_t *calls, size_t capacity)
{
    size_t count = 0;
    for (; node != STACK_EMPTY && count < capacity; node = calltree_node(node)->parent) {
        uint32_t call = calltree_node(node)->call;
        if (call < CUT_CALL)
            calls[count++] = call;
        else if (call < LABEL_CALL)
            capacity = GENC_MIN(capacity, call - CUT_CALL);
    }
    return count;
}

struct snapshot_frame calltree_frame(uint32_t call)
{
    return (struct snapshot_frame){.address = call_record(call)->pc - 1,
                                   .module = call_record(call)->module};
}
