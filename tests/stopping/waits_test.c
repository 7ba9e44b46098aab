/* Stops alone never end a wait, shorten it or start its time-out again. */
#include "scan/stop/context.h"
#include "tests/stopping/blocking.h"

#include <gnu/libc-version.h>

static struct caller timed_callers[] = {TIMED_CALLS(CALLER)};
static struct caller endless_callers[] = {ENDLESS_CALLS(CALLER)};

/* The kernel rounds a socket's time-out to its ticks. */
enum { TICK_MS = 10 };

static void start_timed_callers(int ms)
{
    wait_ms = ms;
    for (size_t i = 0; i < GENC_COUNT(timed_callers); i++)
        caller_start(&timed_callers[i]);
}

static void check_not_early(struct caller *caller)
{
    caller_check(caller);
    ck_assert_msg(caller->elapsed_ns >= (uint64_t)(wait_ms - TICK_MS) * NS_PER_MS, "%s was early",
                  caller->name);
}

START_TEST(time_outs_expire_under_constant_stops)
{
    start_timed_callers(200);
    for (size_t i = 0; i < GENC_COUNT(timed_callers); i++) {
        stop_until_done(&timed_callers[i]);
        check_not_early(&timed_callers[i]);
    }
}

START_TEST(time_spent_before_the_stop_counts)
{
    enum { WAIT_MS = 1000, STOP_AT_MS = 900 };
    start_timed_callers(WAIT_MS);
    sys_nap(STOP_AT_MS * NS_PER_MS);
    stop_once(NULL, NULL);
    for (size_t i = 0; i < GENC_COUNT(timed_callers); i++) {
        struct caller *caller = &timed_callers[i];
        check_not_early(caller);
        ck_assert_msg(caller->elapsed_ns < (STOP_AT_MS + WAIT_MS) * NS_PER_MS, "%s started again",
                      caller->name);
    }
}

START_TEST(endless_waits_go_on)
{
    for (size_t i = 0; i < GENC_COUNT(endless_callers); i++)
        caller_start(&endless_callers[i]);
    for (int round = 0; round < 20; round++) {
        stop_once(NULL, NULL);
        for (size_t i = 0; i < GENC_COUNT(endless_callers); i++) {
            caller_await_sleep(&endless_callers[i]);
            ck_assert_msg(!endless_callers[i].done, "%s returned", endless_callers[i].name);
        }
    }
}

/* No wrapper sees this call, and a system call changes no register but its result. */
static long inline_sleep(void)
{
    long result = 0;
    const struct timespec *span = SPAN;
    const struct timespec *first = span;
    double kept = 1.5;
    __asm__ volatile("mov %3, %%eax; syscall"
                     : "=a"(result), "+D"(first), "+x"(kept)
                     : "i"(SYS_nanosleep), "S"(NULL)
                     : "rcx", "r11", "memory");
    return first == span && kept == 1.5 ? result : -EFAULT;
}

START_TEST(an_inline_call_is_finished_too)
{
    wait_ms = 50;
    struct caller caller = {.name = "inline nanosleep", .call = inline_sleep};
    caller_start(&caller);
    stop_until_done(&caller);
    check_not_early(&caller);
}

/* Like any function, and like genc's own when it is built for a newer CPU, it may change these. */
static int read_clock_and_clear_vectors(clockid_t clock, struct timespec *now)
{
    context_clear_scratch();
    if (__builtin_cpu_supports("avx512f"))
        __asm__ volatile("kxorw %k1, %k1, %k1");
    return clock_gettime(clock, now);
}

/* Sleeps between loading `kept` into registers and storing it back. */
#define SLEEP_HOLDING(load, store, kept, result)                                                   \
    __asm__ volatile(load "; mov %1, %%eax; syscall;" store                                        \
                     : "=&a"(result)                                                               \
                     : "i"(SYS_nanosleep), "D"(SPAN), "S"(NULL), "b"(kept)                         \
                     : "rcx", "r11", "xmm3", "memory")

static long inline_sleep_with_wide_registers(void)
{
    long result = 0;
    char expected[130], kept[130];
    memset(expected, 0x5a, sizeof expected);
    memcpy(kept, expected, sizeof kept);
    if (__builtin_cpu_supports("avx512f"))
        SLEEP_HOLDING("vmovups (%4), %%zmm3; vmovups 64(%4), %%zmm31; kmovw 128(%4), %%k1",
                      "vmovups %%zmm3, (%4); vmovups %%zmm31, 64(%4); kmovw %%k1, 128(%4)", kept,
                      result);
    else
        SLEEP_HOLDING("vmovups (%4), %%ymm3", "vmovups %%ymm3, (%4)", kept, result);
    return memcmp(kept, expected, sizeof kept) == 0 ? result : -EFAULT;
}

START_TEST(an_inline_call_keeps_its_wide_registers)
{
    wait_ms = 50;
    sys_read_clock = read_clock_and_clear_vectors;
    struct caller caller = {.name = "inline nanosleep", .call = inline_sleep_with_wide_registers};
    caller_start(&caller);
    stop_until_done(&caller);
    check_not_early(&caller);
}

static long read_through_stdio(void)
{
    return getc(fdopen(quiet_socket(), "r"));
}

START_TEST(a_call_inside_libc_is_finished_too)
{
    wait_ms = 50;
    struct caller caller = {.name = "getc", .call = read_through_stdio, .expected = -EAGAIN};
    caller_start(&caller);
    stop_until_done(&caller);
    check_not_early(&caller);
}

static long poll_with_constant_time_out(void)
{
    static const struct timespec span = {0, 50 * NS_PER_MS};
    return syscall(SYS_ppoll, NULL, 0, &span, NULL, 0);
}

START_TEST(a_read_only_time_out_is_not_written)
{
    struct caller caller = {.name = "ppoll", .call = poll_with_constant_time_out};
    caller_start(&caller);
    stop_until_done(&caller);
    caller_check(&caller);
}

static bool cleaned_up;

static void clean_up(void *unused)
{
    (void)unused;
    cleaned_up = true;
}

static long sleep_with_clean_up(void)
{
    pthread_cleanup_push(clean_up, NULL);
    sleep(1000);
    pthread_cleanup_pop(0);
    return 0;
}

static void cancel(void *caller)
{
    pthread_cancel(((struct caller *)caller)->thread);
}

START_TEST(a_resumed_wait_can_be_cancelled)
{
    struct caller caller = {.name = "sleep", .call = sleep_with_clean_up};
    for (int round = 0; round < 2; round++) {
        cleaned_up = false;
        caller_start(&caller);
        /* The first pthread_cancel loads a library, so it is the one outside a stop. */
        stop_once(round ? cancel : NULL, &caller);
        if (!round) {
            caller_await_sleep(&caller);
            cancel(&caller);
        }
        void *result = NULL;
        pthread_join(caller.thread, &result);
        ck_assert(result == PTHREAD_CANCELED && cleaned_up);
    }
}

void unit_add_tests(TCase *tests)
{
    tcase_add_unchecked_fixture(tests, blocking_set_up, remove_ipc);
    tcase_add_test(tests, time_outs_expire_under_constant_stops);
    tcase_add_test(tests, time_spent_before_the_stop_counts);
    tcase_add_test(tests, endless_waits_go_on);
    tcase_add_test(tests, an_inline_call_is_finished_too);
    if (__builtin_cpu_supports("avx"))
        tcase_add_test(tests, an_inline_call_keeps_its_wide_registers);
    /* Later versions take the number from a register: see docs/stopping.md. */
    if (strverscmp(gnu_get_libc_version(), "2.41") < 0)
        tcase_add_test(tests, a_call_inside_libc_is_finished_too);
    tcase_add_test(tests, a_read_only_time_out_is_not_written);
    tcase_add_test(tests, a_resumed_wait_can_be_cancelled);
}
