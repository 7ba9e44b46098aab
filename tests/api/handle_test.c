/* Handles and compaction. */
#include "tests/api/api.h"

enum { BLOCK_BYTES = 200, HANDLE_COUNT = 20000, KEEP_EVERY = 10 };

struct block {
    uint64_t stamp;
    genc_handle *next;
    void *child;
};

static genc_handle **handles;
static uintptr_t addresses[HANDLE_COUNT];
static root pins[HANDLE_COUNT];
static int runs;

static APART void fill(allocator *allocate, size_t count, size_t block_bytes)
{
    handles = genc_malloc(count * sizeof(genc_handle *));
    for (size_t i = 0; i < count; i++) {
        void *block = stamped(allocate(block_bytes), i);
        addresses[i % HANDLE_COUNT] = hide(block);
        handles[i] = genc_handle_new(block);
    }
}

static APART void thin_out(size_t count)
{
    for (size_t i = 0; i < count; i++)
        handles[i] = i % KEEP_EVERY ? NULL : handles[i];
}

static APART size_t check_and_count_moved(size_t count)
{
    size_t moved = 0;
    for (size_t i = 0; i < count; i += KEEP_EVERY) {
        void *block = genc_handle_get(handles[i]);
        if (!has_stamp(block, i) || genc_base(block) != block)
            ck_abort_msg("block %zu is damaged", i);
        moved += hide(block) != addresses[i % HANDLE_COUNT];
    }
    return moved;
}

static size_t compact(void)
{
    thin_out(HANDLE_COUNT);
    collect();
    churn(8 * MIB, BLOCK_BYTES);
    collect();
    return check_and_count_moved(HANDLE_COUNT);
}

START_TEST(a_sparse_heap_shrinks_to_twice_its_live_size)
{
    enum { COUNT = 500000, BYTES = 500 };
    size_t before_bytes = resident_bytes();
    fill(genc_malloc, COUNT, BYTES);
    collect();
    thin_out(COUNT);
    collect();
    ck_assert_uint_lt(resident_bytes() - before_bytes, (size_t)2 * COUNT / KEEP_EVERY * BYTES);
    ck_assert_uint_gt(genc_counter_get(GENC_MOVED_BYTES), 0);
    check_and_count_moved(COUNT);
}
END_TEST

START_TEST(dense_spans_stay_put)
{
    fill(genc_malloc, HANDLE_COUNT, BLOCK_BYTES);
    collect();
    ck_assert_uint_lt(check_and_count_moved(HANDLE_COUNT), HANDLE_COUNT / KEEP_EVERY / 20);
}
END_TEST

static APART void pin_all(int way)
{
    for (size_t i = 0; i < HANDLE_COUNT; i += KEEP_EVERY) {
        struct block *block = genc_handle_get(handles[i]);
        if (way == 0)
            pins[i] = &block->child;
        else if (way == 1)
            block->child = block;
        else if (way == 2)
            pins[i] = genc_weak_new(block, NULL);
        else if (way == 3)
            genc_finalize(block, count_run, &runs);
    }
}

START_TEST(pinned_blocks_and_malloc_blocks_never_move)
{
    fill(_i == 4 ? malloc : genc_malloc, HANDLE_COUNT, BLOCK_BYTES);
    pin_all(_i);
    ck_assert_uint_eq(compact(), 0);
    genc_finalizers_wait();
    ck_assert_int_eq(runs, 0);
    ck_assert(_i != 2 || !is_cleared(pins[0]));
}
END_TEST

static void *allocate_typed(size_t size)
{
    const size_t offsets[] = {offsetof(struct block, next), offsetof(struct block, child)};
    return genc_malloc_typed(genc_layout_new(size, offsets, COUNT(offsets)));
}

/* Each kept block gets a child, and a second handle that the block before it holds. */
static APART void link_kept(void)
{
    for (size_t i = 0; i + KEEP_EVERY < HANDLE_COUNT; i += KEEP_EVERY) {
        struct block *block = genc_handle_get(handles[i]);
        block->child = stamped(genc_malloc(SMALL_BYTES), i);
        block->next = genc_handle_new(genc_handle_get(handles[i + KEEP_EVERY]));
    }
}

static APART void check_links(void)
{
    const struct block *block = genc_handle_get(handles[0]);
    for (size_t i = 0; i + KEEP_EVERY < HANDLE_COUNT; i += KEEP_EVERY) {
        ck_assert(has_stamp(block, i) && has_stamp(block->child, i));
        block = genc_handle_get(block->next);
    }
}

START_TEST(moved_blocks_keep_their_children_and_all_their_handles)
{
    fill(_i ? allocate_typed : genc_malloc, HANDLE_COUNT, BLOCK_BYTES);
    tenure();
    link_kept();
    ck_assert_uint_gt(compact(), HANDLE_COUNT / KEEP_EVERY * 9 / 10);
    memset(handles + 1, 0, (HANDLE_COUNT - 1) * sizeof(genc_handle *));
    for (int round = 0; round < 2; round++) {
        collect_minor();
        churn(4 * MIB, SMALL_BYTES);
        check_links();
        collect();
    }
}
END_TEST

START_TEST(free_clears_a_handle_to_a_moved_block)
{
    fill(genc_malloc_atomic, HANDLE_COUNT, BLOCK_BYTES);
    ck_assert_uint_gt(compact(), 0);
    for (size_t i = 0; i < HANDLE_COUNT; i += KEEP_EVERY) {
        free(genc_handle_get(handles[i]));
        ASSERT_FAILS(genc_handle_get(handles[i]), NULL, 0);
    }
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_sparse_heap_shrinks_to_twice_its_live_size);
    tcase_add_test(tests, dense_spans_stay_put);
    tcase_add_loop_test(tests, pinned_blocks_and_malloc_blocks_never_move, 0, 5);
    tcase_add_loop_test(tests, moved_blocks_keep_their_children_and_all_their_handles, 0, 2);
    tcase_add_test(tests, free_clears_a_handle_to_a_moved_block);
}
