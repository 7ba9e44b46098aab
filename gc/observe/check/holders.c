#include "gc/observe/check/holders.h"

#include "gc/observe/record/ignore.h"
#include "scan/modules/modules.h"
#include "scan/roots/stacks.h"

enum {
    /* More words of one module or thread that point to one site are taken for a single array. */
    ROOTS_PER_SITE = 8,
    /* Past this, a site gets no further holders. */
    HOLDERS_MAX = 1 << 19,
    WRITTEN_PER_SITE = ROOTS_PER_SITE, /* so that a reader can add up a whole array */
};

void holders_release(struct holders *holders)
{
    ARRAY_RELEASE(&holders->all);
    ARRAY_RELEASE(&holders->roots);
    hash_map_release(&holders->by_root_and_node);
    hash_map_release(&holders->root_counts);
}

static struct holder *holder_at(const struct holders *holders, uint32_t number)
{
    return &holders->all.items[number];
}

static uint32_t kind_of(const struct root *root)
{
    static const uint8_t kinds[] = {
        [ROOT_REGISTERS] = SNAPSHOT_ROOT_REGISTERS,
        [ROOT_STACK] = SNAPSHOT_ROOT_STACK,
        [ROOT_TLS] = SNAPSHOT_ROOT_TLS,
        [ROOT_MODULE] = SNAPSHOT_ROOT_MODULE,
        [ROOT_MAPPING] = SNAPSHOT_ROOT_MAPPING,
        [ROOT_KERNEL] = SNAPSHOT_ROOT_KERNEL,
    };
    return ignore_is_root(root) ? SNAPSHOT_ROOT_IGNORED : kinds[root->kind];
}

static GENC_NOINLINE uint32_t root_for(struct holders *holders, const struct tracer_edge *edge,
                                       uint32_t node)
{
    const struct root *root = edge->root;
    uint32_t kind = kind_of(root);
    uint32_t owner =
        kind == SNAPSHOT_ROOT_MODULE ? modules_find(edge->source) : (uint32_t)root->tid;
    uint64_t key = hash_map_pair(owner, kind << STACK_BITS | node);
    uint64_t seen = hash_map_get(&holders->root_counts, key); /* how many, and the last */
    if (seen >> 32 == ROOTS_PER_SITE)
        return (uint32_t)seen;
    bool has_address = kind >= SNAPSHOT_ROOT_STACK && kind <= SNAPSHOT_ROOT_MAPPING;
    struct holder_root added = {
        .record = {.address = has_address ? edge->source : 0,
                   .kind = kind,
                   .tid = (uint32_t)root->tid,
                   .module = kind == SNAPSHOT_ROOT_MODULE ? owner : SNAPSHOT_NONE,
                   .frame = SNAPSHOT_NONE},
        .name = kind == SNAPSHOT_ROOT_MAPPING ? root->name : "",
    };
    uint32_t number = (uint32_t)holders->roots.count;
    if (!ARRAY_PUSH(&holders->roots, added))
        return SNAPSHOT_NONE;
    hash_map_put(&holders->root_counts, key, ((seen >> 32) + 1) << 32 | number);
    return number;
}

/* Returns the holder's number plus 1, or 0. */
static uint32_t holder_for(struct holders *holders, uint32_t root, uint32_t parent, uint32_t node)
{
    struct hash_map *map = &holders->by_root_and_node;
    uint32_t found = (uint32_t)hash_map_get(map, hash_map_pair(root, node));
    uint32_t count = (uint32_t)holders->all.count;
    if (!found && count >= HOLDERS_MAX)
        found = (uint32_t)hash_map_get(map, hash_map_pair(SNAPSHOT_NONE, node));
    if (found || root == SNAPSHOT_NONE)
        return found;
    struct holder added = {.record = {.site = node, .root = root, .parent = parent}};
    if (!ARRAY_PUSH(&holders->all, added))
        return 0;
    hash_map_put(map, hash_map_pair(root, node), count + 1);
    hash_map_put(map, hash_map_pair(SNAPSHOT_NONE, node), count + 1);
    return count + 1;
}

uint32_t holders_add(struct holders *holders, const struct tracer_edge *edge, uint32_t node,
                     uint32_t from)
{
    uint32_t number = from;
    if (edge->root)
        number = holder_for(holders, root_for(holders, edge, node), SNAPSHOT_NONE, node);
    else if (from && holder_at(holders, from - 1)->record.site != node)
        number = holder_for(holders, holder_at(holders, from - 1)->record.root, from - 1, node);
    if (number)
        amount_add(&holder_at(holders, number - 1)->record.held,
                   (struct snapshot_amount){edge->allocation.bytes, 1});
    return number;
}

/* A parent always comes before its children. */
static void add_up(struct holders *holders)
{
    for (uint32_t number = (uint32_t)holders->all.count; number-- > 0;) {
        struct snapshot_holder *record = &holder_at(holders, number)->record;
        amount_add(&record->retained, record->held);
        if (record->parent != SNAPSHOT_NONE)
            amount_add(&holder_at(holders, record->parent)->record.retained, record->retained);
    }
}

static void want_next_largest(struct holders *holders)
{
    struct hash_map largest = {0}; /* by node: a number plus 1 */
    uint32_t count = (uint32_t)holders->all.count;
    for (uint32_t number = 0; number < count; number++) {
        const struct holder *holder = holder_at(holders, number);
        uint32_t rival = (uint32_t)hash_map_get(&largest, hash_map_pair(0, holder->record.site));
        if (!holder->is_wanted && (!rival || holder_at(holders, rival - 1)->record.retained.bytes <
                                                 holder->record.retained.bytes))
            hash_map_put(&largest, hash_map_pair(0, holder->record.site), number + 1);
    }
    for (uint32_t number = 0; number < count; number++) {
        struct holder *holder = holder_at(holders, number);
        holder->is_wanted |=
            hash_map_get(&largest, hash_map_pair(0, holder->record.site)) == number + 1;
    }
    hash_map_release(&largest);
}

static uint32_t frame_holding(struct snapshot *snapshot, const struct snapshot_root *root)
{
    size_t count;
    for (const struct stopped_thread *thread = world_threads(&count); count--; thread++) {
        uintptr_t pc = thread->tid == (pid_t)root->tid ? stacks_frame_at(thread, root->address) : 0;
        if (pc)
            return snapshot_frame(snapshot, calltree_number_call(pc + 1));
    }
    return SNAPSHOT_NONE;
}

static uint32_t write_root(struct holder_root *root, struct snapshot *snapshot)
{
    if (!root->written) {
        root->record.module = snapshot_module(snapshot, root->record.module);
        root->record.name_text = snapshot_text(snapshot, root->name);
        if (root->record.kind == SNAPSHOT_ROOT_STACK)
            root->record.frame = frame_holding(snapshot, &root->record);
        root->written = SNAPSHOT_ADD(snapshot, SNAPSHOT_ROOTS, root->record) + 1;
    }
    return root->written - 1;
}

void holders_write(struct holders *holders, struct snapshot *snapshot)
{
    add_up(holders);
    for (unsigned i = 0; i < WRITTEN_PER_SITE; i++)
        want_next_largest(holders);
    uint32_t count = (uint32_t)holders->all.count;
    for (uint32_t number = count; number-- > 0;) {
        const struct holder *holder = holder_at(holders, number);
        if (holder->is_wanted && holder->record.parent != SNAPSHOT_NONE)
            holder_at(holders, holder->record.parent)->is_wanted = true;
    }
    for (uint32_t number = 0; number < count; number++) {
        struct holder *holder = holder_at(holders, number);
        if (!holder->is_wanted)
            continue;
        struct snapshot_holder record = holder->record;
        record.site = snapshot_site_number(snapshot, record.site);
        record.root = write_root(&holders->roots.items[record.root], snapshot);
        if (record.parent != SNAPSHOT_NONE)
            record.parent = holder_at(holders, record.parent)->written - 1;
        holder->written = SNAPSHOT_ADD(snapshot, SNAPSHOT_HOLDERS, record) + 1;
    }
}
