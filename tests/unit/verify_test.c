/* GENC_VERIFY=1 must catch faults, so these tests commit them. */
#include "gc/collect/mark/colour.h"
#include "gc/heap/span.h"
#include "tests/unit/blocks.h"

#include <sys/resource.h>

static void *volatile root;

static void start(void)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    start_heap();
    set_option("GENC_VERIFY", "1");
    set_option("GENC_TENURE_AGE", "1");
}

/* Not inlined, so that the address stays out of the roots. */
static GENC_NOINLINE void link_child(void)
{
    *(uintptr_t *)root = new_block(1000, SITE_MALLOC).start;
}

static void blacken_root(const struct cycle_facts *facts)
{
    (void)facts;
    struct block block;
    if (block_find_exact(root, &block))
        word_set_state(block.word, colour_old_state());
}

/* A block that is black from the start is never scanned, so the marker misses its child. */
START_TEST(a_missed_block_is_caught)
{
    static struct client saboteur = {.begin_cycle = blacken_root};
    root = (void *)new_block(8, SITE_MALLOC).start;
    link_child();
    scrub();
    if (_i)
        client_attach(&saboteur);
    ck_assert_pstr_eq(collect_now(PLAN_FULL, "test"), NULL);
}
END_TEST

START_TEST(a_wrong_table_is_caught)
{
    size_t span = span_of(new_block(8, SITE_MALLOC).start);
    if (_i == 0)
        heap.spans[span].free_count++;
    else if (_i == 1)
        heap.span_flags[span] = SPAN_QUIET;
    else
        heap.unit_is_free[span] = true;
    collect_now(PLAN_FULL, "test");
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, start, NULL);
    tcase_add_loop_test(tests, a_missed_block_is_caught, 0, 1);
    tcase_add_loop_test_raise_signal(tests, a_missed_block_is_caught, SIGABRT, 1, 2);
    tcase_add_loop_test_raise_signal(tests, a_wrong_table_is_caught, SIGABRT, 0, 3);
}
