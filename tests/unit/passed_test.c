#include "scan/roots/passed.h"

#include "base/window.h"
#include "tests/unit/unit.h"

#include <stdlib.h>
#include <string.h>

enum { KEYS = 50, VALUES = 400, STEPS = 200000, STEPS_PER_CHECK = 5000 };

static struct word_array words;

static uint64_t value_of(size_t index)
{
    return window_heap().start + 16 * index;
}

static void list(struct passed_outlook outlook)
{
    signal_mask mask = 0;
    ARRAY_CLEAR(&words);
    ck_assert(passed_lock(&mask));
    passed_list(&outlook, &words);
    passed_unlock(mask);
}

static bool is_listed(size_t index)
{
    ARRAY_EACH (word, &words)
        if (*word == value_of(index))
            return true;
    return false;
}

/* The model: a key holds every value that was added since it last had no request open. */
START_TEST(a_value_lasts_while_its_key_has_a_request_open)
{
    static bool holds[KEYS][VALUES];
    int open_counts[KEYS] = {0};
    unsigned seed = (unsigned)_i;
    for (int step = 1; step <= STEPS; step++) {
        size_t key = (size_t)rand_r(&seed) % KEYS;
        size_t value = (size_t)rand_r(&seed) % VALUES;
        signal_mask mask = 0;
        if (!passed_lock(&mask))
            ck_abort();
        if (rand_r(&seed) % 9 < 4) {
            passed_open(PASSED_URING, key, 0);
            passed_add(PASSED_URING, key, value_of(value));
            holds[key][value] = true;
            open_counts[key]++;
        } else {
            passed_close(PASSED_URING, key);
            if (open_counts[key] && !--open_counts[key])
                memset(holds[key], false, sizeof holds[key]);
        }
        passed_unlock(mask);
        if (step % STEPS_PER_CHECK)
            continue;
        list((struct passed_outlook){0});
        for (value = 0; value < VALUES; value++) {
            bool is_held = false;
            for (key = 0; key < KEYS; key++)
                is_held |= holds[key][value];
            ck_assert_int_eq(is_listed(value), is_held);
        }
    }
    ck_assert_ptr_null(passed_omission());
}
END_TEST

START_TEST(a_signals_value_is_a_root_while_the_signal_is_pending)
{
    const struct passed_outlook pending = {SIGNALS_ONE(SIGUSR1), true, true};
    passed_note(PASSED_SIGNAL, SIGUSR1, value_of(0));
    passed_note(PASSED_EVENT, SIGUSR1, value_of(1));
    passed_note(PASSED_TIMER, SIGUSR1, value_of(2) | (uint64_t)0xbeef << 48);
    passed_note(PASSED_SIGNAL, SIGUSR1, 12345);
    list(pending);
    ck_assert(words.count == 3 && is_listed(0) && is_listed(1) && is_listed(2));
    list((struct passed_outlook){SIGNALS_ONE(SIGUSR2), true, true});
    ck_assert_uint_eq(words.count, 0);
    list(pending);
    ck_assert(words.count == 2 && is_listed(1) && is_listed(2));
    list((struct passed_outlook){0});
    ck_assert(words.count == 1 && is_listed(2));
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_value_lasts_while_its_key_has_a_request_open, 0, 2);
    tcase_add_test(tests, a_signals_value_is_a_root_while_the_signal_is_pending);
}
