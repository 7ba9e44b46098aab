/* Leaves a signal handler at each instruction of malloc and free in turn, by the trap flag. */
#undef _FORTIFY_SOURCE /* which forbids jumping between stacks */

#include "base/section.h"
#include "gc/collect/log/counters.h"
#include "gc/heap/span.h"
#include "tests/collector/x86_64/step.h"
#include "tests/unit/blocks.h"

#include <setjmp.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum { SIZE = 15000, LARGE_SIZE = 300000, MANY = 12, STACK_BYTES = 1 << 16 };

static void (*action)(void);
static bool is_copy;
static long step_count, steps_to_jump;
static long open_count; /* of the steps that were inside a section */
static sigjmp_buf out, back, coroutine;

static void jump_out(void)
{
    siglongjmp(out, 1);
}

/* A copy of the process takes the action, and the original goes on to the next instruction. */
static void on_step(int signal, siginfo_t *info, void *context)
{
    static bool is_visited[1 << 16];
    (void)signal;
    (void)info;
    if (steps_to_jump && --steps_to_jump == 0)
        jump_out();
    greg_t place = ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    bool *visited = &is_visited[(size_t)place % sizeof is_visited];
    if (is_copy || !action || *visited)
        return;
    *visited = true;
    step_count++;
    open_count += sections_here.depth > 0;
    pid_t child = fork();
    is_copy = child == 0;
    int status = 0;
    if (is_copy)
        action();
    else if (waitpid(child, &status, 0) != child || status != 0)
        ck_abort_msg("status %#x at step %ld", status, step_count);
}

static GENC_NOINLINE void release(void *block)
{
    STEP_ON(block);
    free(block);
    STEP_OFF(block);
}

static void cached_malloc(void)
{
    free(traced_malloc(SIZE, false));
    free(traced_malloc(SIZE, true));
}

static void cached_free(void)
{
    tlab_flush();
    release(traced_malloc(SIZE, false));
}

static void refilling_malloc(void)
{
    tlab_flush();
    free(traced_malloc(SIZE, true));
}

static void flushing_free(void)
{
    void *block = traced_malloc(SIZE, false);
    void *others[MANY];
    for (size_t i = 0; i < MANY; i++)
        others[i] = traced_malloc(SIZE, false);
    const struct bin *bin = &tlab_here.bins[unit_of((uintptr_t)block)->class_index];
    for (size_t i = 0; bin->top != bin->limit; i++)
        free(others[i]);
    release(block);
}

static void large_malloc(void)
{
    free(traced_malloc(LARGE_SIZE, true));
}

static void large_free(void)
{
    release(traced_malloc(LARGE_SIZE, false));
}

static void (*const paths[])(void) = {cached_malloc, cached_free,  refilling_malloc,
                                      flushing_free, large_malloc, large_free};

/* Frees the test's blocks, whose addresses a jump may have lost. Returns how many slots belong to
 * nobody. */
static size_t clean_up(void)
{
    size_t lost_count = 0;
    for (int pass = 0; pass < 2; pass++) {
        tlab_flush();
        for (size_t span = 1; span < heap_unit_count(); span++) {
            const struct unit *unit = &heap.units[span];
            if (unit->start != unit_address(span) || unit->slot_bytes < SIZE)
                continue;
            size_t count = unit->class_index == CLASS_LARGE ? 1 : span_slot_count(span);
            for (size_t slot = 0; slot < count && unit->start; slot++) {
                struct block block = unit_block(unit, slot);
                if (pass == 0 && word_is_block(*block.word))
                    free((void *)block.start);
                if (pass == 1 && word_site(*block.word) == SITE_CACHED) {
                    REQUIRE(unit->class_index != CLASS_LARGE);
                    arena_give(&(struct slot){(void *)block.start, block.word}, 1);
                    lost_count++;
                }
            }
        }
    }
    return lost_count;
}

static void check_heap(size_t lost_limit)
{
    REQUIRE(!sections_here.depth && !heap_lock_depth && !collect_is_locked_here());
    sigset_t mask;
    REQUIRE(sigprocmask(SIG_BLOCK, NULL, &mask) == 0 && sigisemptyset(&mask));
    void *blocks[MANY];
    for (size_t i = 0; i < MANY; i++) {
        struct block found;
        blocks[i] = traced_malloc(SIZE, false);
        REQUIRE(block_find_exact(blocks[i], &found));
        for (size_t earlier = 0; earlier < i; earlier++)
            REQUIRE(blocks[earlier] != blocks[i]);
    }
    REQUIRE(clean_up() <= lost_limit && counters.bad_frees == 0);
    check_tables();
}

static void act_at_each_step(void (*path)(void), void (*act)(void), size_t lost_limit)
{
    for (int warm_ups = 0; warm_ups < MANY; warm_ups++)
        path();
    action = act;
    if (!sigsetjmp(out, 0))
        path();
    check_heap(lost_limit);
    if (is_copy)
        _exit(0);
    ck_assert_int_gt(step_count, 10);
    ck_assert(open_count || path == cached_malloc || path == cached_free);
}

START_TEST(a_jump_out_loses_one_slot_at_most)
{
    act_at_each_step(paths[_i], jump_out, 1);
}
END_TEST

static void allocate_until_jump(void)
{
    steps_to_jump = 1 + step_count * 7 % 200;
    free(traced_malloc(LARGE_SIZE, true));
    jump_out();
}

START_TEST(a_jump_out_of_two_handlers_finishes_both_calls)
{
    act_at_each_step(refilling_malloc, allocate_until_jump, 1);
}
END_TEST

static void visit_coroutine(void)
{
    volatile long local = step_count;
    if (!sigsetjmp(back, 0))
        siglongjmp(coroutine, 1);
    REQUIRE(local == step_count);
}

static void run_coroutine(void)
{
    if (!sigsetjmp(coroutine, 0))
        siglongjmp(out, 1);
    siglongjmp(back, 1);
}

/* As user-level threads do on a timer. The coroutine's stack lies in a caller's frame. */
START_TEST(a_jump_to_a_coroutine_leaves_the_handler_to_come_back_to)
{
    char stack[STACK_BYTES];
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&context, run_coroutine, 0);
    if (!sigsetjmp(out, 0))
        setcontext(&context);
    act_at_each_step(refilling_malloc, visit_coroutine, 0);
}
END_TEST

/* Runs a user-level thread further down its own stack, and is jumped to in between. */
static void schedule(void)
{
    if (sigsetjmp(coroutine, 0))
        siglongjmp(back, 1);
    volatile char *gap = __builtin_alloca(STACK_BYTES);
    *gap = 0;
    refilling_malloc();
    REQUIRE(*gap == 0);
}

START_TEST(a_jump_to_a_scheduler_up_the_stack_leaves_the_handler_too)
{
    act_at_each_step(schedule, visit_coroutine, 0);
}
END_TEST

static void catch_and_jump_out(void)
{
    if (!sigsetjmp(back, 0))
        siglongjmp(back, 1);
    jump_out();
}

START_TEST(a_handler_may_jump_within_itself_first)
{
    act_at_each_step(flushing_free, catch_and_jump_out, 1);
}
END_TEST

static void allocate_in_handler(void)
{
    if (!sections_here.depth)
        return;
    void *blocks[MANY];
    for (size_t i = 0; i < MANY; i++)
        blocks[i] = traced_malloc(SIZE, false);
    for (size_t i = 0; i < MANY; i++)
        free(blocks[i]);
}

/* The same view of the bins is all that a handler has when it calls exit. */
START_TEST(a_handler_may_allocate_while_a_bin_turns)
{
    act_at_each_step(_i ? flushing_free : refilling_malloc, allocate_in_handler, 0);
}
END_TEST

static int crash_count;

static void count_and_jump_out(int number)
{
    (void)number;
    crash_count++;
    jump_out();
}

static GENC_NOINLINE void write_in_section(volatile char *byte)
{
    section_enter();
    *byte = 1;
    section_leave();
}

/* The action is reset, so a second fault would be fatal. */
START_TEST(a_section_that_has_faulted_is_not_resumed)
{
    struct sigaction crashing = {.sa_handler = count_and_jump_out, .sa_flags = SA_RESETHAND};
    volatile char *page = mmap(NULL, PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(page != MAP_FAILED && sigaction(SIGSEGV, &crashing, NULL) == 0);
    if (!sigsetjmp(out, 1))
        write_in_section(page);
    ck_assert_int_eq(crash_count, 1);
}
END_TEST

static GENC_NOINLINE void raise_in_section(void)
{
    section_enter();
    raise(SIGUSR1);
    section_leave();
}

static char alternate[STACK_BYTES];

static void jump_from_stack_end(int number)
{
    enum { ROOM_BYTES = 1024 };
    char *here = __builtin_frame_address(0);
    volatile char *used =
        __builtin_alloca((size_t)(here - alternate) - STACK_BYTES / 2 - ROOM_BYTES);
    *used = (char)number;
    jump_out();
}

START_TEST(a_jump_does_not_overrun_an_alternate_stack)
{
    stack_t stack = {.ss_sp = alternate + STACK_BYTES / 2, .ss_size = STACK_BYTES / 2};
    struct sigaction jumping = {.sa_handler = jump_from_stack_end, .sa_flags = SA_ONSTACK};
    REQUIRE(sigaltstack(&stack, NULL) == 0 && sigaction(SIGUSR1, &jumping, NULL) == 0);
    if (!sigsetjmp(out, 1))
        jump_out(); /* The loader needs room to bind the calls. */
    if (!sigsetjmp(out, 1))
        raise_in_section();
    for (size_t i = 0; i < STACK_BYTES / 2; i++)
        REQUIRE(!alternate[i]);
}
END_TEST

static void set_stack_and_jump_out(int number)
{
    (void)number;
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = STACK_BYTES}, NULL) == 0);
    jump_out();
}

START_TEST(a_jump_keeps_the_alternate_stack_that_its_handler_set)
{
    stack_t stack = {.ss_sp = alternate + STACK_BYTES / 2, .ss_size = STACK_BYTES / 2};
    struct sigaction setting = {.sa_handler = set_stack_and_jump_out};
    REQUIRE(sigaltstack(&stack, NULL) == 0 && sigaction(SIGUSR1, &setting, NULL) == 0);
    if (!sigsetjmp(out, 1))
        raise_in_section();
    REQUIRE(!sections_here.depth && sigaltstack(NULL, &stack) == 0);
    ck_assert_ptr_eq(stack.ss_sp, alternate);
}
END_TEST

static void start(void)
{
    start_heap();
    struct sigaction stepping = {.sa_sigaction = on_step, .sa_flags = SA_SIGINFO | SA_NODEFER};
    ck_assert_int_eq(sigaction(SIGTRAP, &stepping, NULL), 0);
    set_option("GENC_HUGE_PAGES", "0"); /* which each copy would have to split */
}

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, start, NULL);
    /* Recording stacks adds the same steps to every malloc. */
    bool records = getenv("GENC_STACKS") != NULL;
    tcase_add_loop_test(tests, a_jump_out_loses_one_slot_at_most, 0,
                        records ? 1 : GENC_COUNT(paths));
    if (records)
        return;
    tcase_add_test(tests, a_jump_out_of_two_handlers_finishes_both_calls);
    tcase_add_test(tests, a_jump_to_a_coroutine_leaves_the_handler_to_come_back_to);
    tcase_add_test(tests, a_jump_to_a_scheduler_up_the_stack_leaves_the_handler_too);
    tcase_add_test(tests, a_handler_may_jump_within_itself_first);
    tcase_add_test(tests, a_section_that_has_faulted_is_not_resumed);
    tcase_add_test(tests, a_jump_does_not_overrun_an_alternate_stack);
    tcase_add_test(tests, a_jump_keeps_the_alternate_stack_that_its_handler_set);
    tcase_add_loop_test(tests, a_handler_may_allocate_while_a_bin_turns, 0, 2);
}
