/* The program's own signal ends a wait as it would under glibc, whenever a stop comes. */
#include "tests/stopping/blocking.h"

#include "scan/os/signals.h"
#include "scan/stop/stop_signal.h"
#include "scan/stop/world.h"

#include <execinfo.h>
#include <setjmp.h>

static struct caller timed_callers[] = {TIMED_CALLS(CALLER)};

/* Here `expected` starts as whether SA_RESTART restarts the call. */
static struct caller endless_callers[] = {ENDLESS_CALLS(CALLER)};

enum order { DURING_THE_STOP, DURING_A_LATER_STOP, AFTER_THE_STOP, BEFORE_THE_STOP, ORDERS };

static int handled_count;
static pid_t handled_by;

static void count(int number)
{
    (void)number;
    GENC_STORE(handled_by, gettid());
    GENC_ADD(handled_count, 1);
}

/* Makes the stop arrive as this handler returns, when the call's EINTR looks like the stop's. */
static void count_and_await_stop(int number)
{
    signal_mask pending = 0;
    signals_set_mask(SIGNALS_ALL, NULL);
    count(number);
    while (!(pending & SIGNALS_ONE(WORLD_SIGNAL)))
        sys_call(SYS_rt_sigpending, &pending, sizeof pending);
}

static void handle(void (*handler)(int), int flags)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
}

static void signal_caller(void *caller)
{
    sys_call(SYS_tgkill, getpid(), ((struct caller *)caller)->tid, SIGUSR1);
}

static void await_count(int wanted)
{
    while (GENC_LOAD(handled_count) != wanted)
        sys_nap(20 * NS_PER_US);
}

static void interrupt(struct caller *caller, enum order order)
{
    int before = handled_count;
    caller_start(caller);
    if (order != DURING_THE_STOP) {
        stop_once(NULL, NULL);
        caller_await_sleep(caller);
    }
    if (order == DURING_THE_STOP || order == DURING_A_LATER_STOP)
        stop_once(signal_caller, caller);
    else
        signal_caller(caller);
    await_count(before + 1);
    if (order == BEFORE_THE_STOP)
        stop_once(NULL, NULL);
}

static void check_call(struct caller *caller, enum order order, bool restarted)
{
    interrupt(caller, order);
    caller->expected = -EINTR;
    if (restarted) {
        caller_await_sleep(caller);
        ck_assert_msg(!caller->done, "%s was not restarted", caller->name);
    } else {
        caller_check(caller);
    }
}

static void check_every_call(enum order order, int flags)
{
    wait_ms = 100000;
    handle(order == BEFORE_THE_STOP ? count_and_await_stop : count, flags);
    for (struct caller *each = timed_callers; each < timed_callers + GENC_COUNT(timed_callers);
         each++)
        check_call(each, order, flags && each->call == call_terminal);
    for (size_t i = 0; i < GENC_COUNT(endless_callers); i++)
        check_call(&endless_callers[i], order, flags && endless_callers[i].expected);
}

START_TEST(a_plain_handler_ends_every_wait)
{
    check_every_call(_i, 0);
}

START_TEST(a_restarting_handler_ends_only_some)
{
    check_every_call(_i, SA_RESTART);
}

static long (*const racing_calls[])(void) = {call_pause, call_poll, call_ppoll, call_futex,
                                             call_sleep_until};

/* From another process, which the stops do not hold up. It reads the ids of threads. */
static void signal_on_demand(int demands)
{
    unsigned seed = 1;
    for (pid_t tid = 0; read(demands, &tid, sizeof tid) > 0;) {
        for (uint64_t end_ns = sys_now_ns() + (unsigned)rand_r(&seed) % (200 * NS_PER_US);
             sys_now_ns() < end_ns;)
            cpu_relax();
        sys_call(SYS_tgkill, getppid(), tid, SIGUSR1);
    }
    _exit(0);
}

/* A lost signal shows as a hang. */
START_TEST(a_signal_that_races_with_stops_is_never_lost)
{
    int demands[2];
    ck_assert_int_eq(pipe(demands), 0);
    if (fork() == 0) {
        close(demands[1]);
        signal_on_demand(demands[0]);
    }
    wait_ms = 1000000;
    handle(count, 0);
    stop_constantly();
    for (size_t round = 0; round < 1000; round++) {
        struct caller caller = {.name = "the wait", .expected = -EINTR};
        caller.call = racing_calls[round % GENC_COUNT(racing_calls)];
        pthread_mutex_lock(&stops_held);
        caller_start(&caller);
        pthread_mutex_unlock(&stops_held);
        ck_assert_int_eq(write(demands[1], &caller.tid, sizeof caller.tid), sizeof caller.tid);
        caller_check(&caller);
    }
}

static long sleep_long(void)
{
    unsigned left = sleep(1000);
    return left > 900 && left < 1000;
}

START_TEST(an_interrupted_sleep_says_what_is_left)
{
    struct caller caller = {.name = "sleep", .call = sleep_long, .expected = true};
    handle(count, 0);
    interrupt(&caller, _i);
    caller_check(&caller);
}

static long poll_without_the_signal(void)
{
    sigset_t all;
    sigfillset(&all);
    return ppoll(NULL, 0, &(struct timespec){0, 100 * NS_PER_MS}, &all);
}

START_TEST(a_signal_that_the_wait_blocks_does_not_end_it)
{
    struct caller caller = {.name = "ppoll", .call = poll_without_the_signal};
    handle(count, 0);
    caller_start(&caller);
    stop_once(signal_caller, &caller);
    caller_check(&caller);
    ck_assert_int_eq(handled_count, 1);
}

static jmp_buf escape;

static void jump(int number)
{
    count(number);
    longjmp(escape, 1);
}

/* longjmp keeps the handler's mask, which must hold only the handler's own signal. */
static long jump_out_of_a_wait(void)
{
    signal_mask mask = 0;
    if (!setjmp(escape))
        return poll(NULL, 0, 100000) - 2;
    signals_set_mask(0, &mask);
    return mask == SIGNALS_ONE(SIGUSR1) ? usleep(20000) : -EINVAL;
}

START_TEST(a_handler_can_jump_out_of_a_resumed_wait)
{
    struct caller caller = {.name = "poll", .call = jump_out_of_a_wait};
    handle(jump, 0);
    interrupt(&caller, _i);
    stop_until_done(&caller);
    caller_check(&caller);
}

static void *outermost_frame(void)
{
    void *frames[64];
    return frames[backtrace(frames, GENC_COUNT(frames)) - 1];
}

static void *outermost_in_handler;

static void unwind(int number)
{
    outermost_in_handler = outermost_frame();
    count(number);
}

static long compare_stacks(void)
{
    void *outermost = outermost_frame();
    poll(NULL, 0, 100000);
    return outermost == outermost_in_handler;
}

START_TEST(a_handler_can_unwind_through_a_resumed_wait)
{
    struct caller caller = {.name = "backtrace", .call = compare_stacks, .expected = true};
    outermost_frame();
    handle(unwind, 0);
    interrupt(&caller, _i);
    caller_check(&caller);
}

static void signal_process(void *unused)
{
    (void)unused;
    kill(getpid(), SIGUSR1);
}

static void *stop_with_signal(void *unused)
{
    caller_await_sleep(&(struct caller){.tid = getpid()});
    stop_once(signal_process, NULL);
    return unused;
}

START_TEST(the_main_thread_gets_a_signal_for_the_process)
{
    static struct caller others[8];
    handle(count, 0);
    for (size_t i = 0; i < GENC_COUNT(others); i++) {
        others[i].call = call_pause;
        caller_start(&others[i]);
    }
    pthread_t stopper = 0;
    pthread_create(&stopper, NULL, stop_with_signal, NULL);
    await_count(1);
    pthread_join(stopper, NULL);
    ck_assert_int_eq(handled_by, getpid());
}

/* The signal may come at any time, from a timer or the genc command. */
START_TEST(a_raw_reset_of_the_stop_signal_leaves_it_handled)
{
    struct signal_action saved;
    struct caller caller = {.call = call_pause};
    world_init();
    caller_start(&caller);
    syscall(SYS_rt_sigaction, WORLD_SIGNAL, &(struct signal_action){0}, &saved,
            sizeof(signal_mask));
    ck_assert_int_eq(stop_signal_send(getpid(), gettid()), 0);
    syscall(SYS_rt_sigaction, WORLD_SIGNAL, &saved, NULL, sizeof(signal_mask));
    ck_assert_int_eq(setgid(getgid()), 0); /* glibc's own use of the signal */
}

void unit_add_tests(TCase *tests)
{
    tcase_add_unchecked_fixture(tests, blocking_set_up, remove_ipc);
    tcase_add_loop_test(tests, a_plain_handler_ends_every_wait, 0, ORDERS);
    tcase_add_loop_test(tests, a_restarting_handler_ends_only_some, 0, ORDERS);
    tcase_add_loop_test(tests, an_interrupted_sleep_says_what_is_left, 0, BEFORE_THE_STOP);
    tcase_add_test(tests, a_signal_that_races_with_stops_is_never_lost);
    tcase_add_test(tests, a_signal_that_the_wait_blocks_does_not_end_it);
    tcase_add_loop_test(tests, a_handler_can_jump_out_of_a_resumed_wait, 0, BEFORE_THE_STOP);
    tcase_add_loop_test(tests, a_handler_can_unwind_through_a_resumed_wait, 0, BEFORE_THE_STOP);
    tcase_add_test(tests, a_raw_reset_of_the_stop_signal_leaves_it_handled);
    tcase_add_test(tests, the_main_thread_gets_a_signal_for_the_process);
}
