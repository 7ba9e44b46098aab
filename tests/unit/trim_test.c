#include "gc/heap/span.h"
#include "gc/trim.h"
#include "tests/unit/blocks.h"

#include <pthread.h>
#include <unistd.h>

static bool has_answered;

static void answer(int number)
{
    (void)number;
    GENC_STORE(has_answered, true);
}

static void *take_slow_path(void *unused)
{
    trim_step(0);
    return unused;
}

/* As when a runtime has suspended one thread inside malloc, and goes on to the next. */
START_TEST(a_tick_that_waits_for_a_lock_takes_signals)
{
    size_t span = span_of(new_block(64, SITE_MALLOC).start);
    pthread_t thread;
    signal(SIGUSR1, answer);
    ck_assert(arena_lock_span(span));
    ck_assert_int_eq(pthread_create(&thread, NULL, take_slow_path, NULL), 0);
    while (!collect_is_locked_anywhere())
        usleep(1000);
    usleep(20000);
    pthread_kill(thread, SIGUSR1);
    while (!GENC_LOAD(has_answered))
        usleep(1000);
    arena_unlock_span(span, 0);
    ck_assert_int_eq(pthread_join(thread, NULL), 0);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, start_heap, NULL);
    tcase_add_test(tests, a_tick_that_waits_for_a_lock_takes_signals);
}
