/* Soft, weak and phantom references. */
#include "tests/api/api.h"

static allocator *const allocators[] = {genc_malloc, genc_malloc_atomic, malloc};
static ref_maker *const makers[] = {genc_soft_new, genc_weak_new, genc_phantom_new};
static const size_t sizes[] = {8, SMALL_BYTES, 5000, MIB};

static root held;
static genc_ref *refs[1000];

static APART void refer_to_held(allocator *allocate, size_t size, genc_queue *queue)
{
    held = stamped(allocate(size), 7);
    refs[0] = genc_weak_new(held, queue);
    refs[1] = genc_phantom_new(held, queue);
}

static APART void assert_yields(const genc_ref *ref, uint64_t id)
{
    ck_assert(has_stamp(genc_ref_get(ref), id));
}

START_TEST(weak_and_phantom_follow_the_last_pointer)
{
    genc_queue *queue = genc_queue_new();
    refer_to_held(allocators[_i % COUNT(allocators)], sizes[_i / COUNT(allocators)], queue);
    collect();
    assert_yields(refs[0], 7);
    ck_assert(is_cleared(refs[1]));
    ck_assert_uint_eq(drain(queue), 0);

    held = NULL;
    collect();
    ck_assert(is_cleared(refs[0]));
    ck_assert_ptr_eq(genc_queue_poll(queue), refs[0]);
    ck_assert_ptr_eq(genc_queue_poll(queue), refs[1]);
    collect();
    ck_assert_uint_eq(drain(queue), 0);
}
END_TEST

START_TEST(a_minor_cycle_clears_young_targets_only)
{
    refer_to_held(genc_malloc, SMALL_BYTES, NULL);
    tenure();
    refs[1] = ref_to_garbage(genc_weak_new, NULL);
    held = NULL;
    collect_minor();
    ck_assert(is_cleared(refs[1]));
    assert_yields(refs[0], 7);
    collect();
    ck_assert(is_cleared(refs[0]));
}
END_TEST

/* Each block holds the soft reference to the next; the last has a weak one too. */
static APART void make_soft_chain(void)
{
    void **block = stamped(genc_malloc(SMALL_BYTES), 3);
    refs[1] = genc_weak_new(block, NULL);
    for (int i = 0; i < SOME; i++) {
        void **next = block;
        block = genc_malloc(SMALL_BYTES);
        *block = genc_soft_new(next, NULL);
    }
    refs[0] = genc_soft_new(block, NULL);
}

static void run_out_of_memory(void)
{
    ck_assert_int_eq(genc_option_set("GENC_MAX_HEAP", "16M"), 0);
    wipe();
    ASSERT_FAILS(genc_malloc(16 * MIB - 1), NULL, ENOMEM);
}

START_TEST(softly_reachable_blocks_last_until_memory_is_short)
{
    make_soft_chain();
    for (int round = 0; round < 3; round++) {
        churn(16 * MIB, SMALL_BYTES);
        collect();
    }
    assert_yields(refs[1], 3);
    run_out_of_memory();
    ck_assert(is_cleared(refs[0]));
    ck_assert(is_cleared(refs[1]));
}
END_TEST

static APART void refer_softly_to_held(void)
{
    held = stamped(genc_malloc(SMALL_BYTES), 5);
    refs[0] = genc_soft_new(held, NULL);
}

START_TEST(a_soft_reference_outlasts_a_shortage_while_its_target_is_held)
{
    refer_softly_to_held();
    run_out_of_memory();
    ck_assert_int_eq(genc_option_set("GENC_MAX_HEAP", "1G"), 0);
    held = NULL;
    collect();
    assert_yields(refs[0], 5);
}
END_TEST

static APART void cache_add(allocator *allocate, size_t index, size_t size)
{
    void *block = allocate(size);
    ck_assert_ptr_nonnull(block);
    refs[index] = genc_soft_new(stamped(block, index), NULL);
    ck_assert_ptr_nonnull(refs[index]);
}

START_TEST(soft_references_go_least_recently_used_first)
{
    enum { HOT = 10, RECENT = 20 };
    ck_assert_int_eq(genc_option_set("GENC_MAX_HEAP", "24M"), 0);
    for (size_t i = 0; i < COUNT(refs); i++) {
        cache_add(allocators[_i], i, 100000);
        for (size_t hot = 0; hot < HOT && hot <= i; hot++)
            assert_yields(refs[hot], hot);
        wipe();
    }
    size_t kept = 0;
    for (size_t i = HOT; i < COUNT(refs) / 2; i++)
        kept += !is_cleared(refs[i]);
    ck_assert_uint_le(kept, 2);
    for (size_t i = COUNT(refs) - RECENT; i < COUNT(refs); i++)
        assert_yields(refs[i], i);
}
END_TEST

START_TEST(even_a_hopeless_allocation_clears_soft_references)
{
    refs[0] = ref_to_garbage(genc_soft_new, NULL);
    wipe();
    ASSERT_FAILS(genc_malloc(SIZE_MAX / 4), NULL, ENOMEM);
    ck_assert(is_cleared(refs[0]));
}
END_TEST

START_TEST(soft_references_give_way_to_malloc)
{
    ck_assert_int_eq(genc_option_set("GENC_MAX_HEAP", "32M"), 0);
    for (size_t i = 0; i < 12; i++)
        cache_add(genc_malloc, i, MIB);
    wipe();
    ck_assert_ptr_nonnull(held = malloc(26 * MIB));
}
END_TEST

START_TEST(free_clears_and_enqueues)
{
    for (size_t size = 0; size < COUNT(sizes); size++) {
        genc_queue *queue = genc_queue_new();
        held = allocators[_i](sizes[size]);
        for (size_t i = 0; i < SOME; i++)
            refs[i] = makers[i % COUNT(makers)](held, queue);
        free(held);
        held = allocators[_i](sizes[size]);
        for (size_t i = 0; i < SOME; i++)
            ck_assert(is_cleared(refs[i]));
        ck_assert_uint_eq(drain(queue), SOME);
        held = NULL;
        collect();
        ck_assert_uint_eq(drain(queue), 0);
    }
}
END_TEST

START_TEST(realloc_clears_only_when_it_moves)
{
    void *(*resize)(void *, size_t) = _i % 2 ? realloc : genc_realloc;
    held = allocators[_i / 2](40);
    int moves = 0;
    for (size_t size = 41; size < 8 * MIB; size += size / 8) {
        genc_ref *ref = genc_weak_new(held, NULL);
        uintptr_t before = hide(held);
        held = resize(held, size);
        moves += hide(held) != before;
        ck_assert_ptr_eq(genc_ref_get(ref), hide(held) == before ? held : NULL);
    }
    ck_assert_int_gt(moves, 0);
}
END_TEST

START_TEST(clear_does_not_enqueue)
{
    genc_queue *queue = genc_queue_new();
    refs[0] = ref_to_garbage(makers[_i], queue);
    refs[1] = ref_to_garbage(makers[_i], queue);
    ck_assert_int_eq(genc_ref_clear(refs[0]), 0);
    ck_assert(is_cleared(refs[0]));
    run_out_of_memory();
    ck_assert_ptr_eq(genc_queue_poll(queue), refs[1]);
    ck_assert_uint_eq(drain(queue), 0);
}
END_TEST

static APART void drop_references(genc_queue *queue)
{
    refs[0] = genc_weak_new(ref_to_garbage(genc_weak_new, queue), NULL);
    genc_queue *lost = genc_queue_new();
    ref_to_garbage(genc_phantom_new, lost);
    refs[1] = genc_weak_new(lost, NULL);
}

START_TEST(unreachable_references_are_collected_and_never_enqueued)
{
    genc_queue *queue = genc_queue_new();
    drop_references(queue);
    collect();
    ck_assert(is_cleared(refs[0]));
    ck_assert(is_cleared(refs[1]));
    ck_assert_uint_eq(drain(queue), 0);
}
END_TEST

static APART void attach_data(void)
{
    refs[0] = ref_to_garbage(genc_weak_new, NULL);
    ck_assert_ptr_null(genc_ref_data(refs[0]));
    void *data = stamped(genc_malloc(SMALL_BYTES), 9);
    ck_assert_int_eq(genc_ref_set_data(refs[0], data), 0);
    refs[1] = genc_weak_new(data, NULL);
}

START_TEST(data_is_held_strongly)
{
    attach_data();
    collect();
    ck_assert(is_cleared(refs[0]));
    assert_yields(refs[1], 9);
    ck_assert_ptr_eq(genc_ref_data(refs[0]), genc_ref_get(refs[1]));
}
END_TEST

START_TEST(many_references_to_one_block_die_in_linear_time)
{
    held = genc_malloc(SMALL_BYTES);
    for (size_t i = 0; i < 500000; i++) {
        refs[i % COUNT(refs)] = genc_weak_new(held, NULL);
        genc_set_outside_size(held, i % 2);
    }
    collect();
    for (size_t i = 0; i < COUNT(refs); i++)
        ck_assert_ptr_eq(genc_ref_get(refs[i]), held);
    free(held);
    for (size_t i = 0; i < COUNT(refs); i++)
        ck_assert(is_cleared(refs[i]));
}
END_TEST

static APART void hide_old_blocks(uintptr_t *hidden, size_t count)
{
    void **blocks = malloc(count * sizeof *blocks);
    for (size_t i = 0; i < count; i++)
        hidden[i] = hide(blocks[i] = stamped(malloc(4000), i));
    tenure();
    explicit_bzero(blocks, count * sizeof *blocks);
}

static APART bool is_block(uintptr_t hidden)
{
    return genc_base(reveal(hidden));
}

/* Poisoning makes the sweep outlast its stop. */
START_TEST(a_hidden_block_that_is_watched_during_the_sweep_stays)
{
    enum { BLOCKS = 16000, STEP = 100 };
    static uintptr_t hidden[BLOCKS];
    static root revealed[BLOCKS / STEP];
    hide_old_blocks(hidden, BLOCKS);
    genc_option_set("GENC_RECLAIM", "eager");
    genc_option_set("GENC_VERIFY", "1");
    genc_option_set("GENC_CYCLES", "sliced");
    genc_option_set("GENC_COLLECT_EVERY", "4K");
    for (size_t gone = 0; !gone; churn(4096, 512), wipe())
        for (size_t i = 0; i < BLOCKS; i += STEP)
            gone += !is_block(hidden[i]);
    size_t made = 0;
    for (size_t i = 0; i < COUNT(revealed); i++) {
        revealed[i] = reveal(hidden[i * STEP]);
        made += (refs[i] = genc_weak_new(revealed[i], NULL)) != NULL;
    }
    collect();
    ck_assert_uint_gt(made, 0);
    for (size_t i = 0; i < COUNT(revealed); i++)
        ck_assert(!refs[i] || has_stamp(genc_ref_get(refs[i]), i * STEP));
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_hidden_block_that_is_watched_during_the_sweep_stays);
    tcase_add_loop_test(tests, weak_and_phantom_follow_the_last_pointer, 0,
                        COUNT(allocators) * COUNT(sizes));
    tcase_add_test(tests, a_minor_cycle_clears_young_targets_only);
    tcase_add_test(tests, softly_reachable_blocks_last_until_memory_is_short);
    tcase_add_test(tests, a_soft_reference_outlasts_a_shortage_while_its_target_is_held);
    tcase_add_loop_test(tests, soft_references_go_least_recently_used_first, 0, COUNT(allocators));
    tcase_add_test(tests, even_a_hopeless_allocation_clears_soft_references);
    tcase_add_test(tests, soft_references_give_way_to_malloc);
    tcase_add_loop_test(tests, free_clears_and_enqueues, 0, COUNT(allocators));
    tcase_add_loop_test(tests, realloc_clears_only_when_it_moves, 0, 2 * COUNT(allocators));
    tcase_add_loop_test(tests, clear_does_not_enqueue, 0, COUNT(makers));
    tcase_add_test(tests, unreachable_references_are_collected_and_never_enqueued);
    tcase_add_test(tests, data_is_held_strongly);
    tcase_add_test(tests, many_references_to_one_block_die_in_linear_time);
}
