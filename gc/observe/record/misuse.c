#include "gc/observe/record/misuse.h"

#include "gc/observe/record/allocations.h"
#include "gc/observe/record/recorder.h"

static struct misuses misuses;
static struct hash_map numbers; /* from 1, by kind and both nodes */

/* A freed slot keeps its record until it is reused. */
static uint32_t node_at(uintptr_t address)
{
    if (!heap_holds(address) || !unit_of(address)->start)
        return STACK_EMPTY;
    const struct unit *unit = unit_of(address);
    return allocation_last(unit_block(unit, unit_slot(unit, address))).node;
}

static uint32_t kind_of(uintptr_t address)
{
    struct block block;
    if (block_find(address, &block) && word_site(*block.word) != SITE_FREED)
        return block.start == address ? SNAPSHOT_FREE_FOREIGN : SNAPSHOT_FREE_INTERIOR;
    return heap_holds(address) ? SNAPSHOT_FREE_DOUBLE : SNAPSHOT_FREE_FOREIGN;
}

void misuse_note(const void *pointer)
{
    struct frame frame = FRAME_OF_CALLER();
    uint32_t kind = kind_of((uintptr_t)pointer);
    struct misuse misuse = {kind, recorder_capture(&frame), node_at((uintptr_t)pointer), 1};
    uint64_t key = hash_map_pair(kind << STACK_BITS | misuse.node, misuse.allocation_node);
    heap_lock(&calltree.lock);
    uint64_t number = hash_map_get(&numbers, key);
    if (number)
        misuses.items[number - 1].count++;
    else if (ARRAY_PUSH(&misuses, misuse))
        hash_map_put(&numbers, key, misuses.count);
    heap_unlock(&calltree.lock);
}

const struct misuses *misuse_all(void)
{
    return &misuses;
}

void misuse_after_fork(void)
{
    ARRAY_RELEASE(&misuses);
    hash_map_release(&numbers);
}
