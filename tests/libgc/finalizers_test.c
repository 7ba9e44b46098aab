/* Finalizers in each order, and disappearing links. */
#include "tests/libgc/boehm.h"

#include <setjmp.h>

typedef void registrar(void *, GC_finalization_proc, void *, GC_finalization_proc *, void **);

static int firsts, seconds;

/* Pairs of blocks, in which the first points to the second, and perhaps to itself. */
static APART void make_pairs(registrar *for_first, registrar *for_second, bool to_self)
{
    for (int i = 0; i < MANY; i++) {
        void **first = GC_malloc(BLOCK_BYTES);
        first[0] = GC_malloc(BLOCK_BYTES);
        first[2] = to_self ? first + 1 : NULL;
        for_first(first, count_run, &firsts, NULL, NULL);
        for_second(first[0], count_run, &seconds, NULL, NULL);
    }
}

static const struct {
    registrar *first, *second;
    bool to_self;
    int first_cycle, second_cycle; /* in which each is finalized */
} orders[] = {
    {GC_register_finalizer_no_order, GC_register_finalizer_no_order, true, 1, 1},
    {GC_register_finalizer_no_order, GC_register_finalizer, false, 1, 1},
    {GC_register_finalizer, GC_register_finalizer, false, 1, 2},
    {GC_register_finalizer, GC_register_finalizer_no_order, false, 1, 2},
    {GC_register_finalizer, GC_register_finalizer, true, 9, 9},
    {GC_register_finalizer_ignore_self, GC_register_finalizer, true, 1, 2},
    {GC_register_finalizer_no_order, GC_register_finalizer_unreachable, false, 1, 2},
};

START_TEST(order)
{
    GC_set_warn_proc(GC_ignore_warn_proc);
    GC_disable();
    make_pairs(orders[_i].first, orders[_i].second, orders[_i].to_self);
    GC_enable();
    for (int cycle = 1; cycle <= 3; cycle++) {
        collect();
        ck_assert(cycle >= orders[_i].first_cycle ? firsts >= MOST : !firsts);
        ck_assert(cycle >= orders[_i].second_cycle ? seconds >= MOST : !seconds);
    }
}
END_TEST

static int notices;

static void notice(void)
{
    notices++;
}

START_TEST(on_demand)
{
    GC_set_finalize_on_demand(1);
    GC_set_finalizer_notifier(notice);
    collect();
    ck_assert(!notices && !GC_should_invoke_finalizers());
    GC_disable();
    make_pairs(GC_register_finalizer, GC_register_finalizer, false);
    GC_enable();
    collect();
    ck_assert(notices == 1 && !firsts && GC_should_invoke_finalizers());
    collect();
    int count = GC_invoke_finalizers();
    ck_assert(count >= MOST && count == firsts && !seconds && !GC_should_invoke_finalizers());
}
END_TEST

START_TEST(allocation_runs_finalizers)
{
    make_pairs(GC_register_finalizer, GC_register_finalizer, false);
    for (GC_word end = GC_get_gc_no() + 3; GC_get_gc_no() < end;)
        churn(MIB / 4);
    ck_assert_int_ge(firsts, MOST);
}
END_TEST

static void *volatile held[MANY];

static APART void hang_data_on_held_blocks(void)
{
    for (size_t i = 0; i < MANY; i++) {
        held[i] = GC_malloc(BLOCK_BYTES);
        GC_register_finalizer(held[i], count_run, counted(&seconds, i), NULL, NULL);
    }
}

START_TEST(old_blocks_are_finalized_unasked)
{
    fill((void **)held, 1, &firsts);
    for (int i = 0; i < 20; i++)
        collect();
    for (GC_word end = GC_get_gc_no() + 8; GC_get_gc_no() < end;)
        churn(MIB / 4);
    memset((void *)held, 0, sizeof held);
    for (GC_word end = GC_get_gc_no() + 10000; firsts < MOST && GC_get_gc_no() < end;)
        ck_assert(GC_malloc_atomic(MIB / 10));
    ck_assert_int_ge(firsts, MOST);
}
END_TEST

START_TEST(replacing_returns_the_old_finalizer)
{
    hang_data_on_held_blocks();
    stress();
    GC_finalization_proc run;
    void *data;
    for (size_t i = 0; i < MANY; i++) {
        GC_register_finalizer(held[i], NULL, NULL, &run, &data);
        ck_assert(run == count_run && has_stamp(data, i));
    }
    ck_assert_int_eq(seconds, 0);
    GC_register_finalizer(held[0], count_run, &firsts, &run, &data);
    ck_assert(!run && !data);
    run = count_run;
    GC_register_finalizer(&firsts, count_run, NULL, &run, NULL);
    ck_assert(!run);
    GC_finalize_all();
    ck_assert(firsts == 1 && seconds == MANY);
}
END_TEST

static jmp_buf escape;

static void jump_out(void *block, void *counter)
{
    count_run(block, counter);
    longjmp(escape, 1);
}

START_TEST(a_finalizer_may_jump_out)
{
    GC_set_finalize_on_demand(1);
    for (int i = 0; i < MANY; i++)
        GC_register_finalizer(GC_malloc(BLOCK_BYTES), jump_out, &firsts, NULL, NULL);
    collect();
    setjmp(escape);
    GC_invoke_finalizers();
    ck_assert_int_ge(firsts, MOST);
}
END_TEST

static void check_stamp(void *block, void *counter)
{
    *(int *)counter += has_stamp(block, 1);
}

START_TEST(finalized_malloc)
{
    static const struct GC_finalizer_closure closure = {check_stamp, &firsts};
    GC_init_finalized_malloc();
    for (int i = 0; i < MANY; i++)
        stamped(GC_finalized_malloc(BLOCK_BYTES, &closure), 1);
    stress();
    ck_assert_int_ge(firsts, MOST);
}
END_TEST

static void revive(void *block, void *place)
{
    *(void **)place = block;
}

static APART void link_revived_blocks(void **shorts, void **longs)
{
    for (size_t i = 0; i < MANY; i++) {
        void *block = shorts[i] = longs[i] = GC_malloc(BLOCK_BYTES);
        GC_register_finalizer(block, revive, (void *)&held[i], NULL, NULL);
        ck_assert_int_eq(GC_general_register_disappearing_link(&shorts[i], block), GC_SUCCESS);
        ck_assert_int_eq(GC_register_long_link(&longs[i], block), GC_SUCCESS);
    }
}

static APART int count_cleared(void **links)
{
    int count = 0;
    for (size_t i = 0; i < MANY; i++)
        count += !links[i];
    return count;
}

START_TEST(short_and_long_links)
{
    void **shorts = GC_malloc_atomic(sizeof(void *[MANY]));
    void **longs = malloc(sizeof(void *[MANY]));
    link_revived_blocks(shorts, longs);
    collect();
    ck_assert_int_ge(count_cleared(shorts), MOST);
    ck_assert_int_eq(count_cleared(longs), 0);
    memset((void *)held, 0, sizeof held);
    collect();
    ck_assert_int_ge(count_cleared(longs), MOST);
}
END_TEST

START_TEST(link_results)
{
    void **links = GC_malloc_atomic(sizeof(void *[3]));
    void *target = GC_malloc(1);
    ck_assert_int_eq(GC_general_register_disappearing_link(links, target), GC_SUCCESS);
    ck_assert_int_eq(GC_general_register_disappearing_link(links, target), GC_DUPLICATE);
    ck_assert_int_eq(GC_register_disappearing_link(links + 1), GC_SUCCESS);
    ck_assert_int_eq(GC_move_disappearing_link(links, links), GC_SUCCESS);
    ck_assert_int_eq(GC_move_disappearing_link(links, links + 1), GC_DUPLICATE);
    ck_assert_int_eq(GC_move_disappearing_link(links, links + 2), GC_SUCCESS);
    ck_assert_int_eq(GC_move_disappearing_link(links, links + 2), GC_NOT_FOUND);
    ck_assert_int_eq(GC_move_long_link(links + 2, links), GC_NOT_FOUND);
    ck_assert(GC_unregister_disappearing_link(links + 2) && !GC_unregister_long_link(links + 1));
    ck_assert(!GC_unregister_disappearing_link(links + 2));
    GC_reachable_here(target);
}
END_TEST

/* Links come, move and go at random. A link that is not zero must lead to its own block, one to a
 * held block must stay, and a word that is no longer a link must be left alone. */
START_TEST(links_against_a_model)
{
    enum { PLACES = 20000, UNLINKED = 1 };
    static void *strong[PLACES];
    static size_t ids[PLACES];
    void **links = calloc(PLACES, sizeof *links);
    unsigned seed = 1;
    for (size_t i = 0; i < PLACES; i++)
        links[i] = (void *)UNLINKED;
    for (size_t id = 1; id < 30 * PLACES; id++) {
        size_t at = (size_t)rand_r(&seed) % PLACES, to = (size_t)rand_r(&seed) % PLACES;
        void *block = stamped(GC_malloc(BLOCK_BYTES * 4), id);
        bool is_right = !ids[at] ? links[at] == (void *)UNLINKED
                                 : (!links[at] && !strong[at]) || has_stamp(links[at], ids[at]);
        if (!is_right)
            ck_abort_msg("link %zu is wrong at step %zu", at, id);
        if (!ids[at] || !links[at]) {
            links[at] = block;
            strong[at] = id % 2 ? block : NULL;
            ids[at] = id;
            if (GC_general_register_disappearing_link(&links[at], block) != GC_SUCCESS)
                ck_abort_msg("link %zu was still there at step %zu", at, id);
            continue;
        }
        if (ids[to] ? !GC_unregister_disappearing_link(&links[at])
                    : GC_move_disappearing_link(&links[at], &links[to]) != GC_SUCCESS)
            ck_abort_msg("link %zu was missing at step %zu", at, id);
        if (!ids[to]) {
            links[to] = links[at];
            strong[to] = strong[at];
            ids[to] = ids[at];
        }
        links[at] = (void *)UNLINKED;
        strong[at] = NULL;
        ids[at] = 0;
    }
    collect();
    int left_count = 0;
    for (size_t i = 0; i < PLACES; i++)
        left_count += ids[i] && !strong[i] && links[i];
    ck_assert_int_lt(left_count, 20);
}
END_TEST

static APART void link_from_garbage(void *target)
{
    for (int i = 0; i < MANY; i++)
        GC_general_register_disappearing_link((void **)GC_malloc_atomic(BLOCK_BYTES) + 1, target);
}

START_TEST(a_link_goes_with_its_own_block)
{
    static void *reused[100 * MANY];
    held[0] = GC_malloc(BLOCK_BYTES);
    link_from_garbage(held[0]);
    collect();
    for (size_t i = 0; i < 100 * MANY; i++)
        reused[i] = stamped(GC_malloc_atomic(BLOCK_BYTES), i);
    held[0] = NULL;
    collect();
    size_t intact_count = 0;
    for (size_t i = 0; i < 100 * MANY; i++)
        intact_count += has_stamp(reused[i], i);
    ck_assert_uint_eq(intact_count, 100 * MANY);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, order, 0, sizeof orders / sizeof *orders);
    tcase_add_test(tests, on_demand);
    tcase_add_test(tests, allocation_runs_finalizers);
    if (!getenv("GENC_NURSERY")) /* which asks for minor cycles */
        tcase_add_test(tests, old_blocks_are_finalized_unasked);
    tcase_add_test(tests, replacing_returns_the_old_finalizer);
    tcase_add_test(tests, a_finalizer_may_jump_out);
    tcase_add_test(tests, finalized_malloc);
    tcase_add_test(tests, short_and_long_links);
    tcase_add_test(tests, link_results);
    tcase_add_test(tests, links_against_a_model);
    tcase_add_test(tests, a_link_goes_with_its_own_block);
}
