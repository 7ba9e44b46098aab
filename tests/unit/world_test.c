#include "scan/stop/world.h"

#include "base/compiler.h"
#include "scan/os/alone.h"
#include "scan/os/signals.h"
#include "scan/stop/helpers.h"
#include "tests/unit/unit.h"

#include <linux/io_uring.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static unsigned long ticks;
static bool over;
static sem_t ready, proceed;

struct outcome {
    const char *reason;
    size_t thread_count;
    bool still; /* nobody ticked during the stop */
};

static void stop_and_look(void *argument)
{
    struct outcome *outcome = argument;
    outcome->reason = world_stop();
    if (outcome->reason)
        return;
    unsigned long before = GENC_LOAD(ticks);
    usleep(200);
    outcome->still = GENC_LOAD(ticks) == before;
    world_threads(&outcome->thread_count);
    world_resume();
}

static struct outcome stop_once(void)
{
    struct outcome outcome = {0};
    const char *refusal = world_enter(stop_and_look, &outcome);
    return refusal ? (struct outcome){.reason = refusal} : outcome;
}

static bool stops(size_t thread_count)
{
    struct outcome outcome = stop_once();
    return !outcome.reason && outcome.still && outcome.thread_count == thread_count;
}

static pthread_t start(void *(*body)(void *))
{
    pthread_t thread = 0;
    if (pthread_create(&thread, NULL, body, NULL) != 0)
        abort();
    return thread;
}

static void *tick(void *unused)
{
    while (!GENC_LOAD(over)) {
        GENC_ADD(ticks, 1);
        usleep(20);
    }
    return unused;
}

static void *idle(void *unused)
{
    sem_post(&ready);
    sem_wait(&proceed);
    return unused;
}

static void set_up(void)
{
    world_init();
    sem_init(&ready, 0, 0);
    sem_init(&proceed, 0, 0);
}

static void assert_child_succeeds(pid_t child)
{
    int status = -1;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
}

START_TEST(a_lone_thread_keeps_errno_and_its_mask)
{
    signal_mask mask = 0;
    signals_set_mask(SIGNALS_ONE(SIGUSR2), NULL);
    errno = EXDEV;
    bool stopped = stops(1);
    int error = errno;
    signals_set_mask(0, &mask);
    ck_assert(stopped);
    ck_assert_int_eq(error, EXDEV);
    ck_assert_uint_eq(mask, SIGNALS_ONE(SIGUSR2));
}

START_TEST(every_thread_stops_each_time)
{
    enum { TICKERS = 4, IDLERS = 200 };
    for (int i = 0; i < TICKERS + IDLERS; i++)
        start(i < TICKERS ? tick : idle);
    for (int round = 0; round < 20; round++)
        ck_assert(stops(1 + TICKERS + IDLERS));
}

static void *tick_once(void *unused)
{
    GENC_ADD(ticks, 1);
    return unused;
}

static void *churn(void *unused)
{
    for (;;)
        pthread_join(start(tick_once), NULL);
    return unused;
}

START_TEST(threads_that_come_and_go_are_not_missed)
{
    for (int i = 0; i < 3; i++)
        start(churn);
    for (int round = 0; round < 200; round++) {
        struct outcome outcome = stop_once();
        ck_assert_pstr_eq(outcome.reason, NULL);
        ck_assert(outcome.still);
    }
}

static void *outlive_leader(void *leader)
{
    pthread_join(*(pthread_t *)leader, NULL);
    start(tick);
    bool first = stops(2);
    _exit(first && stops(2) ? 0 : 1);
}

START_TEST(a_zombie_leader_is_passed_over)
{
    pid_t child = fork();
    if (child == 0) {
        static pthread_t leader, heir;
        leader = pthread_self();
        pthread_create(&heir, NULL, outlive_leader, &leader);
        pthread_exit(NULL);
    }
    assert_child_succeeds(child);
}

START_TEST(a_kernel_worker_is_passed_over)
{
    start(tick);
    struct io_uring_params with_worker = {.flags = IORING_SETUP_SQPOLL};
    bool has_worker = sys_call(SYS_io_uring_setup, 1, &with_worker) >= 0;
    ck_assert_int_eq(alone_count_threads(), 2 + has_worker);
    for (int round = 0; round < 3; round++)
        ck_assert(stops(2));
}

static int hold_parent(void *pipe_end)
{
    sem_post(&ready);
    return read(*(int *)pipe_end, &(char){0}, 1) != 1;
}

static int hold_ends[2];

static void *wait_in_vfork(void *unused)
{
    static _Alignas(16) char stack[65536];
    int flags = CLONE_VM | CLONE_VFORK | SIGCHLD;
    waitpid(clone(hold_parent, stack + sizeof stack, flags, &hold_ends[0]), NULL, 0);
    return idle(unused);
}

START_TEST(a_thread_held_in_the_kernel_fails_stops_until_it_returns)
{
    ck_assert_int_eq(pipe(hold_ends), 0);
    start(wait_in_vfork);
    sem_wait(&ready);
    ck_assert_str_eq(stop_once().reason, "a thread did not stop");
    ck_assert_int_eq(write(hold_ends[1], "", 1), 1);
    sem_wait(&ready);
    ck_assert(stops(2));
}

static void *idle_deaf(void *unused)
{
    signals_set_mask(SIGNALS_ALL, NULL);
    idle(NULL);
    signals_set_mask(0, NULL);
    return idle(unused);
}

static size_t queued_signal_count(void)
{
    signal_mask stop = SIGNALS_ONE(WORLD_SIGNAL);
    size_t count = 0;
    while (sys_call(SYS_rt_sigtimedwait, &stop, NULL, &(struct timespec){0}, sizeof stop) > 0)
        count++;
    return count;
}

static void *count_signals(void *unused)
{
    (void)unused;
    signals_set_mask(SIGNALS_ALL, NULL);
    idle(NULL);
    return (void *)queued_signal_count();
}

START_TEST(a_deaf_thread_fails_stops_until_it_listens)
{
    start(tick);
    start(idle_deaf);
    sem_wait(&ready);
    ck_assert_str_eq(stop_once().reason, "a thread blocks or takes the stop signal");
    for (unsigned long before = GENC_LOAD(ticks); GENC_LOAD(ticks) == before;)
        usleep(100);
    sem_post(&proceed);
    sem_wait(&ready);
    ck_assert(stops(3));
}

START_TEST(a_deaf_thread_is_signalled_only_once)
{
    pthread_t taker = start(count_signals);
    sem_wait(&ready);
    for (int round = 0; round < 20; round++)
        ck_assert_ptr_nonnull(stop_once().reason);
    void *count = NULL;
    sem_post(&proceed);
    pthread_join(taker, &count);
    ck_assert_uint_eq((size_t)count, 1);
    start(tick);
    ck_assert(stops(2));
}

START_TEST(a_full_signal_queue_fails_the_stop)
{
    struct rlimit limit;
    getrlimit(RLIMIT_SIGPENDING, &limit);
    start(tick);
    setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){0, limit.rlim_max});
    ck_assert_str_eq(stop_once().reason, "the signal queue is full");
    setrlimit(RLIMIT_SIGPENDING, &limit);
    ck_assert(stops(2));
}

static int try_to_stop(void *unused)
{
    (void)unused;
    return stop_once().reason ? 0 : 1;
}

START_TEST(a_child_that_shares_memory_is_refused)
{
    static _Alignas(16) char stack[65536];
    int flags = CLONE_VM | CLONE_VFORK | SIGCHLD;
    assert_child_succeeds(clone(try_to_stop, stack + sizeof stack, flags, NULL));
    ck_assert(stops(1));
}

START_TEST(the_child_of_a_raw_fork_stops_its_own_threads)
{
    start(idle);
    sem_wait(&ready);
    ck_assert(stops(2));
    pid_t child = (pid_t)sys_call(SYS_fork);
    if (child == 0)
        _exit(stops(1) ? 0 : 1);
    assert_child_succeeds(child);
}

START_TEST(threads_are_found_through_the_proc_of_an_outer_namespace)
{
    if (unshare(CLONE_NEWPID) != 0 && unshare(CLONE_NEWUSER | CLONE_NEWPID) != 0)
        unit_skip("needs a PID namespace");
    pid_t child = fork();
    if (child == 0) {
        start(tick);
        start(tick);
        _exit(getpid() == 1 && stops(3) ? 0 : 1);
    }
    assert_child_succeeds(child);
}

START_TEST(no_stop_begins_during_an_exec)
{
    start(tick);
    world_exec_begin();
    ck_assert_str_eq(stop_once().reason, "a thread is in exec");
    world_exec_end();
    ck_assert(stops(2));
}

START_TEST(setuid_broadcasts_still_arrive)
{
    start(tick);
    ck_assert(stops(2));
    ck_assert_int_eq(setgid(getgid()), 0);
    ck_assert(stops(2));
}

static void report(unsigned member, void *members)
{
    __atomic_or_fetch((unsigned *)members, 1U << member, __ATOMIC_RELAXED);
}

static void run_crews(void *all_well)
{
    for (int round = 0; round < 200; round++) {
        unsigned members = 0;
        unsigned started = helpers_start(3, report, &members);
        helpers_join();
        if (members != (2U << started) - 2 || alone_count_threads() != 1)
            *(bool *)all_well = false;
    }
}

START_TEST(a_crew_works_and_leaves_no_thread)
{
    bool all_well = true;
    ck_assert_pstr_eq(world_enter(run_crews, &all_well), NULL);
    ck_assert(all_well);
}

static void count_crew(void *count)
{
    *(unsigned *)count = helpers_available();
}

START_TEST(one_cpu_gets_no_crew)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET((unsigned)sched_getcpu(), &cpus);
    ck_assert_int_eq(sched_setaffinity(0, sizeof cpus, &cpus), 0);
    unsigned count = 1;
    world_enter(count_crew, &count);
    ck_assert_uint_eq(count, 0);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, NULL);
    tcase_add_test(tests, a_lone_thread_keeps_errno_and_its_mask);
    tcase_add_test(tests, every_thread_stops_each_time);
    tcase_add_test(tests, threads_that_come_and_go_are_not_missed);
    tcase_add_test(tests, a_zombie_leader_is_passed_over);
    tcase_add_test(tests, a_kernel_worker_is_passed_over);
    tcase_add_test(tests, a_thread_held_in_the_kernel_fails_stops_until_it_returns);
    tcase_add_test(tests, a_deaf_thread_fails_stops_until_it_listens);
    tcase_add_test(tests, a_deaf_thread_is_signalled_only_once);
    tcase_add_test(tests, a_full_signal_queue_fails_the_stop);
    tcase_add_test(tests, a_child_that_shares_memory_is_refused);
    tcase_add_test(tests, the_child_of_a_raw_fork_stops_its_own_threads);
    tcase_add_test(tests, threads_are_found_through_the_proc_of_an_outer_namespace);
    tcase_add_test(tests, no_stop_begins_during_an_exec);
    tcase_add_test(tests, setuid_broadcasts_still_arrive);
    tcase_add_test(tests, a_crew_works_and_leaves_no_thread);
    tcase_add_test(tests, one_cpu_gets_no_crew);
}
