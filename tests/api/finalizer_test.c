/* Finalizers and the threads that run them. */
#include "tests/api/api.h"
#include "tests/hazards/filter.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

typedef void finalizer(void *block, void *data);

struct node {
    uint64_t stamp;
    struct node *other;
};

static int runs;
static root held;
static genc_ref *weak, *phantom;
static genc_queue *queue;

static APART void drop_finalizable(finalizer *run, void *data)
{
    ck_assert_int_eq(genc_finalize(genc_malloc(SMALL_BYTES), run, data), 0);
}

#define collect_and_finalize() (collect(), genc_finalizers_wait())

static void rescue(void *block, void *data)
{
    struct node *node = block;
    runs += is_cleared(weak) && has_stamp(node->other, 2) && has_stamp(data, 3);
    held = block;
}

static APART void drop_rescuer(allocator *allocate)
{
    struct node *node = stamped(allocate(sizeof *node), 1);
    node->other = stamped(genc_malloc(sizeof *node), 2);
    queue = genc_queue_new();
    weak = genc_weak_new(node->other, NULL);
    phantom = genc_phantom_new(node, queue);
    ck_assert_int_eq(genc_finalize(node, rescue, stamped(genc_malloc(SMALL_BYTES), 3)), 0);
}

static APART void assert_rescued(void)
{
    ck_assert(has_stamp(held, 1) && has_stamp(((struct node *)held)->other, 2));
}

START_TEST(a_block_is_rescued_once_and_then_dies)
{
    drop_rescuer(_i ? malloc : genc_malloc);
    collect_and_finalize();
    ck_assert_int_eq(runs, 1);
    collect();
    churn(4 * MIB, sizeof(struct node));
    assert_rescued();
    ck_assert_uint_eq(drain(queue), 0);

    held = NULL;
    collect_and_finalize();
    ck_assert_int_eq(runs, 1);
    ck_assert_ptr_eq(genc_queue_poll(queue), phantom);
}
END_TEST

START_TEST(queued_finalizers_keep_their_blocks_until_they_run)
{
    ck_assert_int_eq(genc_finalizers_set_mode(GENC_FINALIZERS_MANUAL), 0);
    drop_rescuer(genc_malloc);
    collect_minor();
    ck_assert_uint_eq(genc_counter_get(GENC_FINALIZERS_PENDING), 1);
    tenure();
    collect();
    churn(16 * MIB, sizeof(struct node));
    ck_assert_int_eq(runs, 0);
    ck_assert_uint_eq(drain(queue), 0);
    ck_assert_uint_eq(genc_finalizers_run(), 1);
    ck_assert_int_eq(runs, 1);
    ck_assert_uint_eq(genc_counter_get(GENC_FINALIZERS_PENDING), 0);
}
END_TEST

static APART void drop_pointer_to_held(void)
{
    struct node *node = genc_malloc(sizeof *node);
    held = node->other = stamped(genc_malloc(SMALL_BYTES), 2);
    weak = genc_weak_new(held, NULL);
    genc_finalize(node, count_run, &runs);
}

START_TEST(a_queued_finalizer_is_not_a_strong_path)
{
    genc_finalizers_set_mode(GENC_FINALIZERS_MANUAL);
    drop_pointer_to_held();
    collect();
    ck_assert(!is_cleared(weak));
    held = NULL;
    collect();
    ck_assert(is_cleared(weak));
    ck_assert_uint_eq(genc_finalizers_run(), 1);
}
END_TEST

static APART void drop_ring(finalizer *run, int length)
{
    struct node *first = genc_malloc(sizeof *first);
    struct node *node = first;
    for (int i = 1; i <= length; i++, node = node->other) {
        node->other = i < length ? genc_malloc(sizeof *node) : first;
        genc_finalize(node, run, &runs);
    }
}

START_TEST(cycles_are_finalized)
{
    drop_ring(count_run, 1);
    drop_ring(count_run, 100000);
    collect_and_finalize();
    ck_assert_int_eq(runs, 100001);
}
END_TEST

static void free_other(void *block, void *counter)
{
    free(((struct node *)block)->other);
    count_run(block, counter);
}

START_TEST(free_drops_a_finalizer_even_once_it_is_queued)
{
    held = malloc(SMALL_BYTES);
    genc_finalize(held, count_run, &runs);
    held = realloc(held, MIB);
    genc_finalize(held, count_run, &runs);
    free(held);
    held = NULL;
    drop_ring(free_other, 2);
    collect_and_finalize();
    collect_and_finalize();
    ck_assert_int_eq(runs, 1);
}
END_TEST

static APART void replace_and_remove(int *other_runs)
{
    void *block = genc_malloc(SMALL_BYTES);
    genc_finalize(block, count_run, other_runs);
    ck_assert_int_eq(genc_finalize(block, count_run, &runs), 0);
    block = genc_malloc(SMALL_BYTES);
    genc_finalize(block, count_run, other_runs);
    ck_assert_int_eq(genc_finalize(block, NULL, NULL), 0);
}

START_TEST(a_finalizer_can_be_replaced_or_removed)
{
    int other_runs = 0;
    replace_and_remove(&other_runs);
    collect_and_finalize();
    ck_assert_int_eq(runs, 1);
    ck_assert_int_eq(other_runs, 0);
}
END_TEST

static void register_again(void *block, void *data)
{
    runs += ((struct node *)data)->other == block;
    genc_finalizers_wait();
    if (runs < 3)
        genc_finalize(block, register_again, data);
}

static APART void hold_block_with_data(void)
{
    struct node *data = genc_malloc(sizeof *data);
    data->other = held;
    weak = genc_weak_new(data, NULL);
    genc_finalize(held, register_again, data);
}

static APART void hold_finalizable(void)
{
    held = genc_malloc(SMALL_BYTES);
    genc_finalize(held, count_run, &runs);
}

START_TEST(data_is_kept_like_a_field_of_the_block)
{
    hold_finalizable();
    tenure();
    hold_block_with_data();
    collect_minor();
    collect();
    ck_assert(!is_cleared(weak));
    held = NULL;
    for (int round = 1; round <= 4; round++) {
        collect_and_finalize();
        ck_assert_int_eq(runs, round < 3 ? round : 3);
    }
}
END_TEST

static void describe_thread(void *block, void *out)
{
    (void)block;
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    int *facts = out;
    facts[0] = gettid();
    facts[1] = getpriority(PRIO_PROCESS, 0);
    facts[2] = sigismember(&blocked, SIGTERM);
}

START_TEST(the_program_chooses_the_thread)
{
    int facts[3] = {0};
    int priority = getpriority(PRIO_PROCESS, 0);
    drop_finalizable(describe_thread, facts);
    collect_and_finalize();
    ck_assert(facts[0] && facts[0] != gettid());
    ck_assert(facts[1] > priority || priority == PRIO_MAX - 1);
    ck_assert_int_eq(facts[2], 1);

    genc_finalizers_set_mode(GENC_FINALIZERS_MANUAL);
    drop_finalizable(describe_thread, facts);
    collect_and_finalize();
    ck_assert_int_eq(facts[0], gettid());

    drop_finalizable(describe_thread, facts);
    collect();
    genc_finalizers_set_mode(GENC_FINALIZERS_THREAD);
    genc_finalizers_wait();
    ck_assert_int_ne(facts[0], gettid());
}
END_TEST

static sem_t entered, released;

static void allocate_and_block(void *block, void *counter)
{
    churn(32 * MIB, SMALL_BYTES);
    genc_collect();
    sem_post(&entered);
    semaphore_take(&released);
    count_run(block, counter);
}

static void block_the_thread(void)
{
    sem_init(&entered, 0, 0);
    sem_init(&released, 0, 0);
    drop_finalizable(allocate_and_block, &runs);
    collect();
    semaphore_take(&entered);
}

START_TEST(a_blocked_finalizer_does_not_stall_collection)
{
    block_the_thread();
    weak = ref_to_garbage(genc_weak_new, NULL);
    drop_finalizable(count_run, &runs);
    wipe();
    churn(256 * MIB, 1000);
    collect();
    ck_assert(is_cleared(weak));
    ck_assert_uint_lt(resident_bytes(), 128 * MIB);
    sem_post(&released);
    genc_finalizers_wait();
    ck_assert_int_eq(runs, 2);
}
END_TEST

START_TEST(a_child_runs_its_own_finalizers)
{
    block_the_thread();
    drop_finalizable(count_run, &runs);
    collect();
    pid_t child = fork();
    if (!child) {
        genc_finalizers_wait();
        drop_finalizable(count_run, &runs);
        collect_and_finalize();
        _exit(runs != 2);
    }
    assert_child_passes(child);
    sem_post(&released);
    genc_finalizers_wait();
    ck_assert_int_eq(runs, 2);
}
END_TEST

static void dawdle(void *block, void *counter)
{
    usleep(200);
    count_run(block, counter);
}

START_TEST(allocation_waits_for_finalizers_before_it_fails)
{
    ck_assert_int_eq(genc_option_set("GENC_MAX_HEAP", "16M"), 0);
    for (int i = 0; i < 200; i++)
        ck_assert_int_eq(genc_finalize(genc_malloc_atomic(MIB), dawdle, &runs), 0);
}
END_TEST

static void exit_thread(void *block, void *counter)
{
    count_run(block, counter);
    pthread_exit(NULL);
}

START_TEST(a_finalizer_that_ends_its_thread_loses_no_others)
{
    drop_ring(exit_thread, 3);
    collect_and_finalize();
    ck_assert_int_eq(runs, 3);
}
END_TEST

START_TEST(the_thread_does_not_outlive_the_programs_threads)
{
    pid_t child = fork();
    if (!child) {
        drop_finalizable(count_run, &runs);
        pthread_exit(NULL);
    }
    assert_child_passes(child);
}
END_TEST

/* Lists of allowed calls often have readlink alone, since that is what libc uses. */
START_TEST(an_idle_thread_stays_under_a_filter_that_allows_cycles)
{
    enum { LINKS_OF_TWO_THREADS = 4, PAST_IDLE_US = 1200000 };
    const struct sock_fprog *filter =
        filter_of((const int[]){SYS_readlinkat, -1}, SECCOMP_RET_ERRNO | EPERM, SECCOMP_RET_ALLOW);
    struct stat tasks;
    ck_assert_int_eq(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    ck_assert_int_eq(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, filter), 0);
    drop_finalizable(count_run, &runs);
    usleep(PAST_IDLE_US);
    ck_assert_int_eq(stat("/proc/self/task", &tasks), 0);
    ck_assert_int_eq(tasks.st_nlink, LINKS_OF_TWO_THREADS);
    collect_and_finalize();
    ck_assert_int_eq(runs, 1);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_block_is_rescued_once_and_then_dies, 0, 2);
    tcase_add_test(tests, queued_finalizers_keep_their_blocks_until_they_run);
    tcase_add_test(tests, a_queued_finalizer_is_not_a_strong_path);
    tcase_add_test(tests, cycles_are_finalized);
    tcase_add_test(tests, free_drops_a_finalizer_even_once_it_is_queued);
    tcase_add_test(tests, a_finalizer_can_be_replaced_or_removed);
    tcase_add_test(tests, data_is_kept_like_a_field_of_the_block);
    tcase_add_test(tests, the_program_chooses_the_thread);
    tcase_add_test(tests, a_blocked_finalizer_does_not_stall_collection);
    tcase_add_test(tests, allocation_waits_for_finalizers_before_it_fails);
    tcase_add_test(tests, a_child_runs_its_own_finalizers);
    tcase_add_test(tests, a_finalizer_that_ends_its_thread_loses_no_others);
    tcase_add_test(tests, the_thread_does_not_outlive_the_programs_threads);
    tcase_add_test(tests, an_idle_thread_stays_under_a_filter_that_allows_cycles);
}
