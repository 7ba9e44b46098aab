#include "tests/soak/cell.h"

#include "tests/soak/block.h"

#include <poll.h>

/* Stale pointers may keep a few blocks past the end. */
enum { CELLS = 16384, OUTSIDE_BYTES = 1000, STRAGGLERS = 64 };

enum hold { BY_POINTER, BY_INTERIOR, BY_END, BY_HANDLE, BY_DATA, BY_VALUE, BY_SOFT, HOLDS };

static struct cell {
    bool is_taken;
    uint64_t id;      /* 0 if empty; modulo CELLS, the cell's index */
    uint64_t live_id; /* `id`, while the block must not die */
    enum hold hold;
    void *volatile holder;
    size_t offset_bytes;
    genc_ref *weak;
    genc_ref *phantom; /* outlives the block, so that it is enqueued */
    bool has_finalizer;
} cells[CELLS];

static genc_queue *queue;
static genc_map *map;
static struct block *rescued;
static uint64_t id_count;
static long finalizers_due, finalizers_run, phantoms_seen;

void cells_init(void)
{
    queue = genc_queue_new();
    map = genc_map_new();
    REQUIRE(queue && map);
}

static uint64_t id_new(const struct cell *cell)
{
    return ADD(id_count, 1) * CELLS + (uint64_t)(cell - cells);
}

static void require_dropped(uint64_t id)
{
    REQUIRE(LOAD(cells[id % CELLS].live_id) != id);
}

static void finalize(void *pointer, void *data)
{
    struct block *block = block_check(pointer, (uintptr_t)data);
    require_dropped(block->id);
    REQUIRE(!block->is_finalized);
    block->is_finalized = true;
    ADD(finalizers_run, 1);
    ADD(finalizers_due, -1);
    if (block->id % 7 == 0)
        block_renew_child(block);
    if (block->id % 5 == 0 && (block = EXCHANGE(rescued, block)))
        block_free(block_check(block, block->id));
}

static void hold(struct cell *cell, struct block *block)
{
    cell->id = block->id;
    cell->hold = pick(2) ? BY_POINTER : pick(HOLDS);
    STORE(cell->live_id, cell->hold == BY_SOFT ? 0 : cell->id);
    cell->offset_bytes = cell->hold == BY_INTERIOR ? pick(block->bytes)
                         : cell->hold == BY_END    ? block->bytes
                                                   : 0;
    if (cell->hold == BY_HANDLE) {
        cell->holder = genc_handle_new(block);
    } else if (cell->hold == BY_SOFT) {
        cell->holder = genc_soft_new(block, NULL);
    } else if (cell->hold == BY_DATA) {
        cell->holder = genc_weak_new(genc_strdup("dies"), NULL);
        REQUIRE(genc_ref_set_data(cell->holder, block) == 0);
    } else if (cell->hold == BY_VALUE) {
        cell->holder = genc_malloc(1);
        REQUIRE(genc_map_put(map, cell->holder, block) == 0);
    } else {
        cell->holder = (char *)block + cell->offset_bytes;
    }
    REQUIRE(cell->holder);
}

static struct block *held_block(const struct cell *cell)
{
    switch (cell->hold) {
    case BY_HANDLE:
        return genc_handle_get(cell->holder);
    case BY_SOFT:
        return genc_ref_get(cell->holder);
    case BY_DATA:
        return genc_ref_data(cell->holder);
    case BY_VALUE:
        return genc_map_get(map, cell->holder);
    default:
        REQUIRE(genc_base(cell->holder) == (char *)cell->holder - cell->offset_bytes);
        return genc_base(cell->holder);
    }
}

/* The block has been freed or moved, which ends all that was attached to it. */
static void note_ended(struct cell *cell)
{
    REQUIRE(!cell->weak || !genc_ref_get(cell->weak));
    REQUIRE(cell->hold != BY_HANDLE || !genc_handle_get(cell->holder));
    ADD(finalizers_due, -(long)cell->has_finalizer);
    cell->has_finalizer = false;
    cell->weak = NULL;
}

static void empty(struct cell *cell)
{
    STORE(cell->live_id, 0);
    cell->id = 0;
    cell->holder = cell->weak = NULL;
    cell->has_finalizer = false;
}

static void attach(struct cell *cell, struct block *block)
{
    uint32_t choice = pick(5);
    if (choice == 0) {
        REQUIRE((cell->weak = genc_weak_new(block, NULL)) != NULL);
    } else if (choice == 1) {
        cell->phantom = genc_phantom_new(block, queue);
        REQUIRE(genc_ref_set_data(cell->phantom, (void *)cell->id) == 0);
    } else if (choice == 2) {
        REQUIRE(genc_set_outside_size(block, pick(OUTSIDE_BYTES)) == 0);
    } else {
        bool wanted = pick(4);
        REQUIRE(genc_finalize(block, wanted ? finalize : NULL, (void *)cell->id) == 0);
        ADD(finalizers_due, (long)wanted - cell->has_finalizer);
        cell->has_finalizer = wanted;
    }
    genc_keep_alive(block);
}

static void change(struct cell *cell, struct block *block)
{
    uint32_t choice = pick(16);
    if (choice < 3) {
        empty(cell);
    } else if (choice < 5) {
        STORE(cell->live_id, 0);
        block_free(block);
        note_ended(cell);
        empty(cell);
    } else if (choice < 6) {
        STORE(cell->live_id, 0);
        block = block_resize(block, id_new(cell));
        if (block->id != cell->id)
            note_ended(cell);
        hold(cell, block);
    } else if (choice < 8) {
        hold(cell, block);
    } else if (choice < 11) {
        attach(cell, block);
    } else if (choice < 14) {
        block_renew_child(block);
    }
}

/* Low cells change all the time, and high ones seldom enough to grow old. */
void cells_step(void)
{
    struct cell *cell = &cells[pick((size_t)CELLS >> pick(10))];
    if (EXCHANGE(cell->is_taken, true))
        return;
    struct block *block = cell->id ? held_block(cell) : NULL;
    if (block) {
        block_check(block, cell->id);
        REQUIRE(!cell->weak || genc_ref_get(cell->weak) == block);
        change(cell, block);
    } else {
        REQUIRE(!cell->live_id && (!cell->weak || !genc_ref_get(cell->weak)));
        empty(cell);
        hold(cell, block_new(id_new(cell)));
    }
    STORE(cell->is_taken, false);
}

void cells_after_fork(void)
{
    for (struct cell *cell = cells; cell < cells + CELLS; cell++)
        if (cell->is_taken)
            STORE(cell->live_id, 0);
}

void cells_read_queue(int timeout_ms)
{
    struct pollfd event = {.fd = genc_queue_fd(queue), .events = POLLIN};
    REQUIRE(event.fd >= 0);
    if (timeout_ms == 0 && poll(&event, 1, 0) != 1)
        return;
    for (genc_ref *ref = genc_queue_wait(queue, timeout_ms); ref; ref = genc_queue_poll(queue)) {
        require_dropped((uintptr_t)genc_ref_data(ref));
        ADD(phantoms_seen, 1);
    }
}

void cells_finish(void)
{
    for (struct cell *cell = cells; cell < cells + CELLS; cell++) {
        if (cell->live_id)
            block_check(held_block(cell), cell->id);
        empty(cell);
    }
    for (int round = 0; round < 2; round++) {
        collect();
        genc_finalizers_wait();
    }
    cells_read_queue(0);
    printf("%lu blocks held, %ld finalizers run, %ld phantoms enqueued\n", id_count, finalizers_run,
           phantoms_seen);
    REQUIRE(finalizers_run && phantoms_seen);
    REQUIRE(finalizers_due >= 0 && finalizers_due <= STRAGGLERS);
    REQUIRE(genc_map_count(map) <= STRAGGLERS);
    REQUIRE(genc_counter_get(GENC_OUTSIDE_BYTES) <= (size_t)STRAGGLERS * OUTSIDE_BYTES);
}
