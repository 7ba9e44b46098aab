/* Reference queues: order, waiting and descriptors. */
#include "tests/api/api.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/time.h>
#include <time.h>

static genc_queue *queue;
static genc_ref *volatile refs[SOME]; /* only reachable ones are enqueued */

static APART genc_ref *enqueue(void)
{
    void *block = malloc(SMALL_BYTES);
    genc_ref *ref = genc_weak_new(block, queue);
    free(block);
    return ref;
}

static bool is_readable(int descriptor)
{
    return poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, 0) == 1;
}

static long now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static APART void enqueue_numbered(void)
{
    for (size_t i = 0; i < SOME; i++)
        genc_ref_set_data(enqueue(), (void *)i);
}

START_TEST(a_queue_keeps_its_references_in_order)
{
    queue = genc_queue_new();
    tenure();
    enqueue_numbered();
    collect_minor();
    collect();
    for (size_t i = 0; i < SOME; i++)
        ck_assert_ptr_eq(genc_ref_data(genc_queue_poll(queue)), (void *)i);
    ASSERT_FAILS(genc_queue_poll(queue), NULL, 0);
}
END_TEST

static APART void refer_with_data(void)
{
    refs[0] = ref_to_garbage(genc_weak_new, queue);
    genc_ref_set_data(refs[0], &queue);
}

/* The wait writes to the queue's page, so the cycle that enqueues also protects it afresh. */
START_TEST(an_old_queue_keeps_a_young_reference_that_a_cycle_gave_it)
{
    static genc_queue *volatile neighbours[8000];
    for (size_t i = 0; i < COUNT(neighbours); i++)
        neighbours[i] = genc_queue_new();
    queue = neighbours[COUNT(neighbours) / 2];
    tenure();
    ck_assert_ptr_null(genc_queue_wait(queue, 0));
    refer_with_data();
    collect_minor();
    refs[0] = NULL;
    collect_minor();
    ck_assert_ptr_eq(genc_ref_data(genc_queue_poll(queue)), &queue);
}
END_TEST

static void ignore_signal(int number)
{
    (void)number;
}

START_TEST(a_wait_lasts_its_whole_time_despite_signals)
{
    queue = genc_queue_new();
    ASSERT_FAILS(genc_queue_wait(queue, 0), NULL, ETIMEDOUT);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore_signal}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 5000}, {0, 5000}}, NULL);
    long start_ms = now_ms();
    ASSERT_FAILS(genc_queue_wait(queue, 60), NULL, ETIMEDOUT);
    ck_assert_int_ge(now_ms() - start_ms, 60);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}
END_TEST

static void *wait_for_one(void *unused)
{
    (void)unused;
    return genc_queue_wait(queue, -1);
}

START_TEST(a_cycle_wakes_every_waiter)
{
    pthread_t waiters[4];
    queue = genc_queue_new();
    for (size_t i = 0; i < COUNT(waiters); i++)
        ck_assert_int_eq(pthread_create(&waiters[i], NULL, wait_for_one, NULL), 0);
    usleep(20000);
    for (size_t i = 0; i < COUNT(waiters); i++)
        refs[i] = ref_to_garbage(genc_phantom_new, queue);
    collect();
    for (size_t i = 0; i < COUNT(waiters); i++) {
        void *ref;
        pthread_join(waiters[i], &ref);
        ck_assert_ptr_nonnull(ref);
    }
    ck_assert_uint_eq(drain(queue), 0);
}
END_TEST

START_TEST(the_descriptor_is_readable_while_the_queue_is_not_empty)
{
    queue = genc_queue_new();
    enqueue();
    int descriptor = genc_queue_fd(queue);
    ck_assert_int_eq(genc_queue_fd(queue), descriptor);
    ck_assert_int_eq(fcntl(descriptor, F_GETFD), FD_CLOEXEC);
    for (int round = 0; round < 2; round++) {
        enqueue();
        for (int left = 2; left; left--) {
            ck_assert(is_readable(descriptor));
            ck_assert_ptr_nonnull(genc_queue_poll(queue));
        }
        ck_assert(!is_readable(descriptor));
        refs[0] = ref_to_garbage(genc_weak_new, queue);
        collect();
    }
}
END_TEST

static APART int descriptor_of_dropped_queue(void)
{
    return genc_queue_fd(genc_queue_new());
}

START_TEST(a_collected_queue_closes_its_descriptor)
{
    int descriptor = descriptor_of_dropped_queue();
    ck_assert_int_ge(descriptor, 0);
    collect();
    ASSERT_FAILS(fcntl(descriptor, F_GETFD), -1, EBADF);
}
END_TEST

START_TEST(a_file_that_took_the_descriptors_number_is_left_alone)
{
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    queue = genc_queue_new();
    int dropped = descriptor_of_dropped_queue();
    dup2(ends[1], dropped);
    dup2(ends[1], genc_queue_fd(queue));
    enqueue();
    collect();
    ck_assert(!is_readable(ends[0]));
    ck_assert_int_eq(fcntl(dropped, F_GETFD), 0);
    ck_assert_uint_eq(drain(queue), 1);
}
END_TEST

START_TEST(parent_and_child_have_separate_descriptors)
{
    queue = genc_queue_new();
    int descriptor = genc_queue_fd(queue);
    enqueue();
    pid_t child = fork();
    if (!child)
        _exit(!(is_readable(descriptor) && drain(queue) == 1 && !is_readable(descriptor)));
    assert_child_passes(child);
    ck_assert(is_readable(descriptor));
    ck_assert_uint_eq(drain(queue), 1);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_queue_keeps_its_references_in_order);
    tcase_add_test(tests, an_old_queue_keeps_a_young_reference_that_a_cycle_gave_it);
    tcase_add_test(tests, a_wait_lasts_its_whole_time_despite_signals);
    tcase_add_test(tests, a_cycle_wakes_every_waiter);
    tcase_add_test(tests, the_descriptor_is_readable_while_the_queue_is_not_empty);
    tcase_add_test(tests, a_collected_queue_closes_its_descriptor);
    tcase_add_test(tests, a_file_that_took_the_descriptors_number_is_left_alone);
    tcase_add_test(tests, parent_and_child_have_separate_descriptors);
}
