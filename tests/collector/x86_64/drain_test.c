/* Drains a thread's cache around each instruction of its malloc and free, by the trap flag. The
 * entries are claimed at one instruction and settled at each later one in turn. */
#include "gc/heap/span.h"
#include "tests/collector/x86_64/step.h"
#include "tests/unit/blocks.h"

#include <semaphore.h>

enum { SIZE = 100, MANY = 40 };

static sem_t go, paused;
static long step, claim_step, settle_step;
static bool fence_works, is_claimed;

static bool pause_in_fence(void)
{
    is_claimed = true;
    sem_post(&paused);
    sem_wait(&go);
    is_claimed = false;
    return fence_works;
}

static void *drain_when_told(void *unused)
{
    for (;; sem_post(&paused)) {
        sem_wait(&go);
        tlab_drain(false, pause_in_fence);
    }
    return unused;
}

static void let_drainer_go_on(void)
{
    sem_post(&go);
    sem_wait(&paused);
}

static void on_step(int signal)
{
    (void)signal;
    if (++step == claim_step)
        let_drainer_go_on();
    if (step == settle_step && is_claimed)
        let_drainer_go_on();
}

/* The slow paths are not stepped, since they exclude the drain by a lock. */
static GENC_NOINLINE void *pop_then_push(void *spare)
{
    STEP_ON(spare);
    void *block = alloc_try(SIZE, SITE_MALLOC);
    alloc_free(spare);
    STEP_OFF(block);
    return block;
}

/* Returns how many steps there were. */
static long race(void)
{
    void *blocks[MANY];
    tlab_flush();
    void *spare = (void *)new_block(SIZE, SITE_MALLOC).start;
    step = 0;
    blocks[0] = pop_then_push(spare);
    if (is_claimed)
        let_drainer_go_on();
    for (size_t i = !!blocks[0]; i < MANY; i++) {
        blocks[i] = (void *)new_block(SIZE, SITE_MALLOC).start;
        for (size_t earlier = 0; earlier < i; earlier++)
            REQUIRE(blocks[earlier] != blocks[i]);
    }
    for (size_t i = 0; i < MANY; i++)
        alloc_free(blocks[i]);
    tlab_flush();
    check_tables();
    REQUIRE(heap_used_bytes() == 0);
    return step;
}

START_TEST(a_drain_neither_shares_a_slot_nor_loses_one)
{
    start_heap();
    fence_works = _i;
    pthread_t drainer;
    REQUIRE(sem_init(&go, 0, 0) == 0 && sem_init(&paused, 0, 0) == 0);
    REQUIRE(pthread_create(&drainer, NULL, drain_when_told, NULL) == 0);
    REQUIRE(sigaction(SIGTRAP, &(struct sigaction){.sa_handler = on_step}, NULL) == 0);
    long step_count = race();
    ck_assert_int_gt(step_count, 20);
    for (claim_step = 1; claim_step <= step_count; claim_step++)
        for (settle_step = claim_step; settle_step <= step_count + 1; settle_step++)
            race();
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_drain_neither_shares_a_slot_nor_loses_one, 0, 2);
}
