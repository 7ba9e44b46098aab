/* Call sites get numbers of their own, through wrappers of every build. */
#include "gc/heap/pages.h"
#include "tests/unit/blocks.h"

#if __has_attribute(noipa)
#define OPAQUE __attribute__((noipa))
#define UNOPTIMISED __attribute__((noipa, optimize("O0")))
#else
#define OPAQUE __attribute__((noinline, disable_tail_calls))
#define UNOPTIMISED __attribute__((noinline, optnone))
#endif

static volatile size_t request_bytes = 1234;
static volatile unsigned sink;

static OPAQUE unsigned allocate(size_t bytes)
{
    return site_of(SITE_CALLER(), bytes);
}

static OPAQUE unsigned wrapper(size_t bytes)
{
    return sink = allocate(bytes);
}

static UNOPTIMISED unsigned wrapper_with_frame_pointer(size_t bytes)
{
    return sink = allocate(bytes);
}

static OPAQUE unsigned wrapper_of_wrappers(size_t bytes)
{
    return sink = wrapper_with_frame_pointer(bytes);
}

static OPAQUE unsigned constructor(size_t unused)
{
    (void)unused;
    return sink = wrapper(4321);
}

static OPAQUE unsigned with_alloca(size_t bytes)
{
    volatile char *room = __builtin_alloca(sink % 2 * 4096 + 16);
    *room = 0;
    return sink = allocate(bytes);
}

static unsigned (*const ways[])(size_t) = {
    allocate, wrapper, wrapper_with_frame_pointer, wrapper_of_wrappers, constructor, with_alloca};
enum { FIRST_SITE_OF_ITS_OWN = 4 };

/* The constant makes this no wrapper, whatever its length. */
static OPAQUE void call_from_two_places(unsigned (*way)(size_t), unsigned sites[2])
{
    sites[0] = way(1234);
    sites[1] = way(1234);
}

START_TEST(only_wrappers_are_looked_through)
{
    unsigned first[2], again[2];
    call_from_two_places(ways[_i], first);
    call_from_two_places(ways[_i], again);
    ck_assert_uint_gt(first[0], SITE_MALLOC);
    ck_assert_int_eq(first[0] == first[1], _i >= FIRST_SITE_OF_ITS_OWN);
    ck_assert_mem_eq(first, again, sizeof first);
    site_disable_fast_path();
    call_from_two_places(ways[_i], again);
    ck_assert_mem_eq(first, again, sizeof first);
}
END_TEST

/* Addresses outside every module, that collide in the cache. */
static struct caller made_up_caller(size_t number)
{
    return (struct caller){((uintptr_t)1 << 40) + number * SITE_CACHE_ENTRIES / 2, NULL};
}

START_TEST(no_two_sites_share_a_number_until_none_is_left)
{
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < SITE_COUNT; i++) {
            size_t expected = SITE_MALLOC + 1 + i < SITE_LIMIT ? SITE_MALLOC + 1 + i : SITE_MALLOC;
            REQUIRE(site_of(made_up_caller(i), request_bytes) == expected);
        }
    uintptr_t frames[SITE_FRAMES];
    pages_lock();
    ck_assert_uint_eq(site_frames(SITE_MALLOC + 8, frames), 1);
    ck_assert_uint_eq(frames[0], made_up_caller(7).address);
    ck_assert_uint_eq(site_frames(SITE_MALLOC, frames), 0);
    pages_unlock();
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, start_heap, NULL);
    tcase_add_loop_test(tests, only_wrappers_are_looked_through, 0, GENC_COUNT(ways));
    tcase_add_test(tests, no_two_sites_share_a_number_until_none_is_left);
}
