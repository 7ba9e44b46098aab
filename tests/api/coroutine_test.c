/* What genc notes about a thread must not keep a stack that the thread has left for good. */
#include "tests/api/api.h"

#include <setjmp.h>
#include <signal.h>
#include <ucontext.h>

enum { STACK_BYTES = 1 << 16, LARGE_BYTES = 300000, JUMPS = 200 };

static void set_a_jump(void)
{
    jmp_buf buffer;
    (void)setjmp(buffer);
}

static void allocate_slowly(void)
{
    root block = malloc(LARGE_BYTES);
    free(block);
}

static sigjmp_buf *volatile target;

static void jump_out(int number)
{
    siglongjmp(*target, number);
}

/* In most rounds, the signal comes inside the allocator. */
static void jump_out_of_malloc(void)
{
    sigjmp_buf buffer;
    target = &buffer;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR1};
    timer_t timer;
    event._sigev_un._tid = gettid();
    ck_assert(signal(SIGUSR1, jump_out) != SIG_ERR);
    ck_assert_int_eq(timer_create(CLOCK_MONOTONIC, &event, &timer), 0);
    for (volatile int round = 0; round < JUMPS; round++) {
        if (sigsetjmp(buffer, 1))
            continue;
        timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 20000}, NULL);
        for (;;)
            allocate_slowly();
    }
    target = NULL;
}

static void (*const bodies[])(void) = {set_a_jump, allocate_slowly, jump_out_of_malloc};

static void (*body)(void);
static genc_ref *stack_ref;
static sem_t has_left, may_end;

static APART void run_coroutine(void)
{
    ucontext_t caller, coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = genc_malloc(STACK_BYTES), .ss_size = STACK_BYTES};
    coroutine.uc_link = &caller;
    stack_ref = genc_weak_new(coroutine.uc_stack.ss_sp, NULL);
    makecontext(&coroutine, body, 0);
    swapcontext(&caller, &coroutine);
}

static void *run_and_idle(void *unused)
{
    run_coroutine();
    wipe();
    sem_post(&has_left);
    semaphore_take(&may_end);
    return unused;
}

START_TEST(the_stack_of_a_finished_coroutine_dies)
{
    pthread_t thread;
    body = bodies[_i];
    sem_init(&has_left, 0, 0);
    sem_init(&may_end, 0, 0);
    ck_assert_int_eq(pthread_create(&thread, NULL, run_and_idle, NULL), 0);
    semaphore_take(&has_left);
    collect();
    ck_assert(is_cleared(stack_ref));
    sem_post(&may_end);
    ck_assert_int_eq(pthread_join(thread, NULL), 0);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_stack_of_a_finished_coroutine_dies, 0, COUNT(bodies));
}
