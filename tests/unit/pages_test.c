#include "base/sys.h"
#include "gc/heap/pages.h"
#include "tests/unit/blocks.h"

#include <string.h>

enum { MODEL_UNITS = 1 << 16, RUNS = 48 };

static bool is_taken[MODEL_UNITS] = {true};
static struct run {
    size_t first, count;
} runs[RUNS];
static bool is_flaky, has_refused;

static bool model_has_room(size_t first, size_t count)
{
    return !memchr(is_taken + first, true, count);
}

static size_t model_first_fit(size_t count, size_t alignment_bytes)
{
    size_t first = 1;
    while (unit_address(first) % alignment_bytes || !model_has_room(first, count))
        first++;
    return first;
}

/* One unit in eight is written, so that memory wrongly called clean shows. */
static void occupy(size_t first, size_t count, struct range dirty)
{
    memset(is_taken + first, true, count);
    for (size_t unit = align_up(first, 8); unit < first + count; unit += 8) {
        char *byte = (char *)unit_address(unit);
        REQUIRE(*byte == 0 || range_holds(dirty, (uintptr_t)byte));
        *byte = 1;
    }
}

static void vacate(struct run *run)
{
    for (size_t unit = align_up(run->first, 8); unit < run->first + run->count; unit += 8)
        REQUIRE(*(char *)unit_address(unit) == 1);
    memset(is_taken + run->first, false, run->count);
    pages_give(run->first, run->count);
    run->count = 0;
}

static void change(struct run *run)
{
    size_t count = 1 + random_below((size_t)1 << random_below(11));
    size_t end = run->first + run->count;
    struct range dirty = {0};
    has_refused = false;
    if (!run->count) {
        size_t alignment_bytes = UNIT_BYTES << (random_below(4) ? 0 : random_below(8));
        run->first = pages_take(count, alignment_bytes, SITE_MALLOC, &dirty);
        REQUIRE(run->first ? run->first == model_first_fit(count, alignment_bytes) : has_refused);
        run->count = run->first ? count : 0;
        occupy(run->first, run->count, dirty);
    } else if (random_below(4)) {
        vacate(run);
    } else if (pages_take_at(end, count, SITE_MALLOC, &dirty)) {
        REQUIRE(model_has_room(end, count));
        occupy(end, count, dirty);
        run->count += count;
    } else {
        REQUIRE(!model_has_room(end, count) || has_refused);
    }
}

static bool refuse_at_random(long number, const long arguments[6])
{
    (void)arguments;
    bool refused = is_flaky && !random_below(3) &&
                   (number == SYS_mmap || number == SYS_munmap || number == SYS_madvise);
    has_refused |= refused;
    return refused;
}

START_TEST(runs_are_first_fit_even_if_the_kernel_refuses)
{
    start_heap();
    set_option("GENC_HUGE_PAGES", "0");
    is_flaky = _i;
    sys_veto = refuse_at_random;
    for (int round = 0; round < 3000; round++) {
        pages_lock();
        change(&runs[random_below(RUNS)]);
        pages_unlock();
        if (random_below(100) == 0)
            pages_purge();
        pages_trim(SIZE_MAX);
        size_t unit_count = 0;
        for (size_t i = 0; i < RUNS; i++)
            unit_count += runs[i].count;
        REQUIRE(heap.span_bytes == unit_count * UNIT_BYTES);
    }
    is_flaky = false;
    pages_purge();
    ck_assert_uint_eq(pages_idle_bytes(), 0);
}
END_TEST

START_TEST(the_limit_is_exact)
{
    start_heap();
    set_option("GENC_MAX_HEAP", "1M");
    struct range dirty;
    pages_lock();
    size_t first = pages_take(MIB / UNIT_BYTES, UNIT_BYTES, SITE_MALLOC, &dirty);
    ck_assert_uint_ne(first, 0);
    ck_assert_uint_eq(pages_take(1, UNIT_BYTES, SITE_MALLOC, &dirty), 0);
    ck_assert(!pages_take_at(first + MIB / UNIT_BYTES, 1, SITE_MALLOC, &dirty));
    pages_give(first, 1);
    ck_assert_uint_eq(pages_take(1, UNIT_BYTES, SITE_MALLOC, &dirty), first);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, runs_are_first_fit_even_if_the_kernel_refuses, 0, 2);
    tcase_add_test(tests, the_limit_is_exact);
}
