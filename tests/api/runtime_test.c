/* The out-of-memory handler, and genc_runtime.h in a process that keeps genc's own rules.
 * tests/libgc/ covers it under Boehm's. */
#include "tests/api/api.h"

#include <genc_runtime.h>

static root cache;
static int handler_calls;

static int drop_cache(size_t size)
{
    ck_assert_uint_eq(size, 24 * MIB);
    bool had_cache = cache;
    cache = NULL;
    handler_calls++;
    wipe();
    return had_cache;
}

static APART void fill_cache(void)
{
    cache = genc_malloc_atomic(24 * MIB);
}

START_TEST(the_handler_makes_room_or_gives_up)
{
    genc_option_set("GENC_MAX_HEAP", "40M");
    ck_assert_ptr_null(genc_set_oom_handler(drop_cache));
    fill_cache();
    wipe();
    root block = _i ? genc_realloc(genc_malloc(1), 24 * MIB) : genc_malloc(24 * MIB);
    ck_assert(block && handler_calls == 1);
    ASSERT_FAILS(genc_malloc(24 * MIB), NULL, ENOMEM);
    root plain = malloc(24 * MIB);
    ck_assert(!plain && handler_calls == 2 && genc_set_oom_handler(NULL) == drop_cache);
    genc_keep_alive(block);
}
END_TEST

static void trace_hidden(void *block, void *data)
{
    (void)data;
    genc_trace(reveal(*(uintptr_t *)block));
}

static APART void *traced_holder(void **link)
{
    uintptr_t *holder = genc_malloc_traced(sizeof *holder, trace_hidden, NULL);
    *link = stamped(genc_malloc(SMALL_BYTES), 1);
    *holder = hide(*link);
    ck_assert_int_eq(genc_link_add(GENC_LINK_SHORT, link, *link), 0);
    return holder;
}

START_TEST(a_tracer_keeps_until_its_block_is_freed)
{
    void **link = genc_malloc_atomic(sizeof *link);
    cache = traced_holder(link);
    tenure();
    collect();
    ck_assert(*link != NULL);
    ASSERT_FAILS(genc_realloc(cache, 100), NULL, EINVAL);
    genc_free(cache);
    collect();
    ck_assert(*link == NULL);
}
END_TEST

static APART void **hold_in_malloc_block(void)
{
    void **holder = malloc(sizeof *holder);
    *holder = stamped(genc_malloc(SMALL_BYTES), 1);
    return holder;
}

START_TEST(a_late_runtime_leaves_malloc_blocks_scanned)
{
    cache = hold_in_malloc_block();
    ck_assert_int_eq(genc_runtime_start(&(struct genc_runtime){0}), 0);
    ASSERT_FAILS(genc_runtime_start(&(struct genc_runtime){0}), -1, EBUSY);
    collect();
    churn(MIB, SMALL_BYTES);
    ck_assert(has_stamp(*(void **)cache, 1));
}
END_TEST

START_TEST(bad_arguments)
{
    void *words[2];
    void *block = genc_malloc(1);
    struct genc_description description;
    ASSERT_FAILS(genc_malloc_aligned(24, 1), NULL, EINVAL);
    ASSERT_FAILS(genc_malloc_list(1, GENC_KIND_TYPED, words), -1, EINVAL);
    ASSERT_FAILS(genc_malloc_sized(NULL, 1), NULL, EINVAL);
    ASSERT_FAILS(genc_malloc_traced(1, NULL, NULL), NULL, EINVAL);
    ASSERT_FAILS(genc_describe(words, &description), -1, EINVAL);
    ASSERT_FAILS(genc_link_add(GENC_LINK_LONG, words, words), -1, EINVAL);
    ASSERT_FAILS(genc_link_add(GENC_LINK_LONG + 1, words, block), -1, EINVAL);
    ASSERT_FAILS(genc_link_remove(GENC_LINK_LONG, words), -1, ENOENT);
    ASSERT_FAILS(genc_finalize_ordered(block, NULL, NULL), -1, EINVAL);
    ASSERT_FAILS(genc_runtime_start(NULL), -1, EINVAL);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_handler_makes_room_or_gives_up, 0, 2);
    tcase_add_test(tests, a_tracer_keeps_until_its_block_is_freed);
    tcase_add_test(tests, a_late_runtime_leaves_malloc_blocks_scanned);
    tcase_add_test(tests, bad_arguments);
}
