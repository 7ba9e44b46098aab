/* Stops a thread at each instruction of malloc and free, by the trap flag, while another thread
 * runs verified cycles that reclaim at once.
 *
 * The two threads take turns. When the collector needs a lock that the stepped thread holds, it
 * gives the turn back instead of sleeping, so its cycle runs at the instruction after the release.
 */
#include "base/check.h"
#include "base/lock.h"
#include "base/sys.h"
#include "gc/collect/log/counters.h"
#include "tests/collector/x86_64/step.h"
#include "tests/unit/blocks.h"

#include <linux/futex.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

enum { SIZE = 2000, LARGE_SIZE = 300000, MANY = 150, EACH_NEW_PLACE = -1 };

static sem_t collector_turn, program_turn;
static _Thread_local bool is_collecting; /* a parked thread waits on a futex too */
static bool collector_is_waiting;
static long step_count, chosen_step, stop_count;
static enum plan_kind first_kind;
static bool is_visited[1 << 16];
static void **held; /* in own memory, so not a root */

static void take_turn(sem_t *turn)
{
    while (sem_wait(turn) != 0)
        continue;
}

static void swap_turn(sem_t *theirs, sem_t *mine)
{
    sem_post(theirs);
    take_turn(mine);
}

static bool yield_instead_of_sleeping(long number, const long arguments[6])
{
    if (!is_collecting || number != SYS_futex || arguments[1] != FUTEX_WAIT_PRIVATE ||
        arguments[2] != LOCK_CONTENDED || heap_is_locked_here())
        return false;
    collector_is_waiting = true;
    swap_turn(&program_turn, &collector_turn);
    collector_is_waiting = false;
    return true;
}

static void *collect_in_turn(void *unused)
{
    for (take_turn(&collector_turn);; swap_turn(&program_turn, &collector_turn)) {
        is_collecting = true;
        GENC_CHECK(!collect_now(first_kind, "step"));
        GENC_CHECK(!collect_now(first_kind == PLAN_FULL ? PLAN_MINOR : PLAN_FULL, "step"));
        is_collecting = false;
        stop_count++;
    }
    return unused;
}

static void on_step(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    (void)info;
    greg_t place = ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    bool *visited = &is_visited[(size_t)place % sizeof is_visited];
    bool due = chosen_step == EACH_NEW_PLACE ? !*visited : step_count == chosen_step;
    *visited = true;
    step_count++;
    if (due || collector_is_waiting)
        swap_turn(&collector_turn, &program_turn);
}

static GENC_NOINLINE void *allocate(size_t bytes, bool stepped)
{
    void *block = traced_malloc(bytes, stepped);
    struct block found;
    REQUIRE(block_find_exact(block, &found));
    return block;
}

/* The only copy of the address is the one that free is given. */
static GENC_NOINLINE void free_stepped(void)
{
    void *block = *held;
    STEP_ON(block);
    free(block);
    block = NULL;
    STEP_OFF(block);
}

static GENC_NOINLINE void prepare_free(size_t bytes, bool aged)
{
    void *volatile block = allocate(bytes, false);
    tlab_flush(); /* so that the span's flag depends on this block alone */
    if (aged)
        REQUIRE(!collect_now(PLAN_MINOR, "age"));
    *held = block;
    block = NULL;
}

/* The slots that come next are whole, distinct, and where a minor cycle will find them. */
static void check_heap(size_t bytes)
{
    void *blocks[8];
    for (size_t i = 0; i < GENC_COUNT(blocks); i++) {
        blocks[i] = allocate(bytes, false);
        for (size_t earlier = 0; earlier < i; earlier++)
            REQUIRE(blocks[earlier] != blocks[i]);
        check_tables(); /* each time, because a refill would put the span's flag right */
    }
    for (size_t i = 0; i < GENC_COUNT(blocks); i++)
        free(blocks[i]);
    REQUIRE(counters.bad_frees == 0 && !collector_is_waiting);
}

static void step_malloc(size_t bytes)
{
    void *block = allocate(bytes, true);
    check_heap(bytes);
    free(block);
}

static void step_free(size_t bytes, bool aged)
{
    prepare_free(bytes, aged);
    scrub();
    free_stepped();
    check_heap(bytes);
}

static void cached_malloc(void)
{
    free(allocate(SIZE, false));
    step_malloc(SIZE);
}

static void new_free(void)
{
    step_free(SIZE, false);
}

static void aged_free(void)
{
    step_free(SIZE, true);
}

static void refilling_malloc(void)
{
    tlab_flush();
    arena_trim();
    step_malloc(SIZE);
}

static void flushing_free(void)
{
    void *volatile blocks[MANY];
    for (size_t i = 0; i < MANY; i++)
        blocks[i] = allocate(SIZE, false);
    for (size_t i = 0; i < MANY; i++) {
        *held = blocks[i];
        blocks[i] = NULL;
        free_stepped();
    }
    check_heap(SIZE);
}

static void large_malloc(void)
{
    step_malloc(LARGE_SIZE);
}

static void large_free(void)
{
    step_free(LARGE_SIZE, false);
}

static void (*const fast_paths[])(void) = {cached_malloc, new_free, aged_free};
static void (*const slow_paths[])(void) = {refilling_malloc, flushing_free, large_malloc,
                                           large_free};

static void start(void)
{
    start_heap();
    set_option("GENC_VERIFY", "1");
    set_option("GENC_RECLAIM", "eager");
    set_option("GENC_TENURE_AGE", "1");
    held = own_map(sizeof *held);
    sem_init(&collector_turn, 0, 0);
    sem_init(&program_turn, 0, 0);
    struct sigaction action = {.sa_sigaction = on_step, .sa_flags = SA_SIGINFO};
    ck_assert_int_eq(sigaction(SIGTRAP, &action, NULL), 0);
    pthread_t thread = 0;
    ck_assert_int_eq(pthread_create(&thread, NULL, collect_in_turn, NULL), 0);
    sys_veto = yield_instead_of_sleeping;
}

/* A cycle changes the path that follows it, so each instruction gets a run of its own. */
START_TEST(a_fast_path_survives_cycles_at_any_one_instruction)
{
    first_kind = _i % 2 ? PLAN_FULL : PLAN_MINOR;
    for (chosen_step = 0; stop_count == chosen_step; chosen_step++) {
        step_count = 0;
        fast_paths[_i / 2]();
    }
    ck_assert_msg(step_count == stop_count && stop_count > 10, "%ld stops, but %ld steps",
                  stop_count, step_count);
}
END_TEST

START_TEST(a_slow_path_survives_cycles_at_every_instruction)
{
    first_kind = PLAN_MINOR;
    chosen_step = EACH_NEW_PLACE;
    slow_paths[_i]();
    ck_assert_int_gt(stop_count, 30);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, start, NULL);
    tcase_add_loop_test(tests, a_fast_path_survives_cycles_at_any_one_instruction, 0,
                        2 * GENC_COUNT(fast_paths));
    tcase_add_loop_test(tests, a_slow_path_survives_cycles_at_every_instruction, 0,
                        GENC_COUNT(slow_paths));
}
