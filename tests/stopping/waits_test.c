/* Stops alone never end a wait, shorten it or start its time-out again. */
#include "scan/stop/context.h"
#include "scan/stop/stop_signal.h"
#include "tests/stopping/blocking.h"

#include <sys/mman.h>
#include <sys/wait.h>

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
    double held = 1.5;
    __asm__ volatile("mov %3, %%eax; syscall"
                     : "=a"(result), "+D"(first), "+x"(held)
                     : "i"(SYS_nanosleep), "S"(NULL)
                     : "rcx", "r11", "memory");
    return first == span && held == 1.5 ? result : -EFAULT;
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

/* Sleeps between loading `held` into registers and storing it back. */
#define SLEEP_HOLDING(load, store, held, result)                                                   \
    __asm__ volatile(load "; mov %1, %%eax; syscall;" store                                        \
                     : "=&a"(result)                                                               \
                     : "i"(SYS_nanosleep), "D"(SPAN), "S"(NULL), "b"(held)                         \
                     : "rcx", "r11", "xmm3", "memory")

static long inline_sleep_with_wide_registers(void)
{
    long result = 0;
    char expected[130], held[130];
    memset(expected, 0x5a, sizeof expected);
    memcpy(held, expected, sizeof held);
    if (__builtin_cpu_supports("avx512f"))
        SLEEP_HOLDING("vmovups (%4), %%zmm3; vmovups 64(%4), %%zmm31; kmovw 128(%4), %%k1",
                      "vmovups %%zmm3, (%4); vmovups %%zmm31, 64(%4); kmovw %%k1, 128(%4)", held,
                      result);
    else
        SLEEP_HOLDING("vmovups (%4), %%ymm3", "vmovups %%ymm3, (%4)", held, result);
    return memcmp(held, expected, sizeof held) == 0 ? result : -EFAULT;
}

START_TEST(an_inline_call_keeps_its_wide_registers)
{
    if (!__builtin_cpu_supports("avx"))
        unit_skip("needs AVX");
    wait_ms = 50;
    sys_read_clock = read_clock_and_clear_vectors;
    struct caller caller = {.name = "inline nanosleep", .call = inline_sleep_with_wide_registers};
    caller_start(&caller);
    stop_until_done(&caller);
    check_not_early(&caller);
}

static int cancel_state;

/* Newer versions of glibc make the call in one place if it can be cancelled, and else in another.
 */
static long read_through_stdio(void)
{
    pthread_setcancelstate(cancel_state, NULL);
    return getc(fdopen(quiet_socket(), "r"));
}

START_TEST(a_call_inside_libc_is_finished_too)
{
    wait_ms = 50;
    cancel_state = _i ? PTHREAD_CANCEL_DISABLE : PTHREAD_CANCEL_ENABLE;
    struct caller caller = {.name = "getc", .call = read_through_stdio, .expected = -EAGAIN};
    caller_start(&caller);
    stop_until_done(&caller);
    check_not_early(&caller);
}

/* Each sleeps for `span`, with nanosleep's number coming as compilers make it come. */
typedef long indirect_sleep(const struct timespec *span);
indirect_sleep set_early, from_register, from_stack, from_caller, from_callers_stack,
    by_either_path, by_jump_to_call;

#define FUNCTION(name, code) #name ": .cfi_startproc\n" code "\n ret\n .cfi_endproc\n"

__asm__(
    ".pushsection .text\n" FUNCTION(
        set_early, "mov $35, %eax; mov $0xb8, %r8d; movl $0, -0x48(%rsp); xor %esi, %esi; syscall")
        FUNCTION(from_register, "mov $35, %r9d; jmp 1f; 1: mov %r9d, %eax; xor %esi, %esi; syscall")
            FUNCTION(from_stack,
                     "movq $35, -8(%rsp); jmp 1f; 1: xor %esi, %esi; mov -8(%rsp), %rax; syscall")
                FUNCTION(any_call, "mov %rdi, %rax; mov %rsi, %rdi; xor %esi, %esi; syscall")
                    FUNCTION(from_caller, "mov %rdi, %rsi; mov $35, %edi; call any_call")
                        FUNCTION(from_callers_stack,
                                 "push $35; jmp 1f; 1: mov %rdi, %rsi; mov (%rsp), %rdi; push "
                                 "%rsi; call any_call; add $16, %rsp")
                            FUNCTION(by_either_path, "mov $35, %eax; jmp 1f; mov $34, %eax; 1: xor "
                                                     "%esi, %esi; syscall") ".popsection");
__asm__(".pushsection .text\n" FUNCTION(
    by_jump_to_call,
    "xor %esi, %esi; mov $35, %eax; jmp 1f; mov $34, %eax; 1: syscall") ".popsection");

static indirect_sleep *const indirect_sleeps[] = {set_early, from_register, from_stack, from_caller,
                                                  from_callers_stack};
static indirect_sleep *chosen_sleep;

static long sleep_indirectly(void)
{
    return chosen_sleep(SPAN);
}

START_TEST(a_number_is_followed_to_its_call)
{
    wait_ms = 30;
    chosen_sleep = indirect_sleeps[_i];
    struct caller caller = {.name = "nanosleep", .call = sleep_indirectly};
    caller_start(&caller);
    stop_until_done(&caller);
    check_not_early(&caller);
}

/* The nearest number is pause's, which would never return. */
START_TEST(a_number_that_depends_on_the_path_is_not_guessed)
{
    wait_ms = 100000;
    chosen_sleep = _i ? by_jump_to_call : by_either_path;
    struct caller caller = {.name = "nanosleep", .call = sleep_indirectly, .expected = -EINTR};
    caller_start(&caller);
    stop_once(NULL, NULL);
    caller_check(&caller);
}

/* As on every thread of a Rust program. */
static long sleep_with_alternate_stack(void)
{
    static char stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    return inline_sleep();
}

START_TEST(an_alternate_stack_does_not_expose_an_inline_call)
{
    wait_ms = 30;
    struct caller caller = {.name = "inline nanosleep", .call = sleep_with_alternate_stack};
    caller_start(&caller);
    stop_until_done(&caller);
    check_not_early(&caller);
}

static long ring;

static long await_two_completions(void)
{
    const struct io_uring_getevents_arg argument = {.ts = (uintptr_t)SPAN};
    return syscall(SYS_io_uring_enter, ring, 0, 2, IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG,
                   &argument, sizeof argument);
}

START_TEST(too_few_completions_do_not_end_a_wait)
{
    struct io_uring_params layout = {0};
    ring = syscall(SYS_io_uring_setup, 2, &layout);
    if (ring < 0)
        unit_skip("needs io_uring");
    char *queue_map = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, (int)ring, 0);
    ++*(unsigned *)(queue_map + layout.sq_off.tail); /* An entry of zeros does nothing. */
    ck_assert_int_eq(syscall(SYS_io_uring_enter, ring, 1, 0, 0, NULL, 0), 1);
    wait_ms = 50;
    struct caller caller = {.name = "io_uring_enter", .call = await_two_completions};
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

/* Rewinds the call as the kernel does after SIGCONT, and has a stop's signal come just then. */
static void rewind_to_restart(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (registers[REG_RAX] != -EINTR)
        return; /* The wait has run out already. */
    registers[REG_RIP] -= 2;
    registers[REG_RAX] = SYS_restart_syscall;
    signals_set_mask(SIGNALS_ALL, NULL);
    stop_signal_send(getpid(), gettid());
}

static long (*const restarted_calls[])(void) = {call_poll, call_nanosleep, call_nanosleep_in_place,
                                                call_usleep};

START_TEST(a_wait_that_the_kernel_is_about_to_restart_goes_on)
{
    wait_ms = 60;
    struct caller caller = {.name = "the wait", .call = restarted_calls[_i / 2]};
    caller_start(&caller);
    stop_signal_install();
    if (_i % 2) { /* The second time round, it is genc's own call that is restarted. */
        stop_once(NULL, NULL);
        caller_await_sleep(&caller);
    }
    signals_action(SIGUSR2,
                   &(struct signal_action){rewind_to_restart, SA_SIGINFO | SIGNALS_HAS_RESTORER,
                                           signals_return, 0},
                   NULL);
    pthread_kill(caller.thread, SIGUSR2);
    check_not_early(&caller);
}

/* The time for which the process was stopped counts, though the kernel stored the rest before. */
START_TEST(a_sleep_keeps_its_end_across_sigstop)
{
    enum { WAIT_MS = 1000, STOPPED_MS = 900 };
    wait_ms = WAIT_MS;
    struct caller caller = {.name = "nanosleep", .call = call_nanosleep_in_place};
    caller_start(&caller);
    stop_signal_install();
    pid_t parent = getpid(), child = fork();
    if (child == 0) {
        kill(parent, SIGSTOP);
        sys_nap(STOPPED_MS * NS_PER_MS);
        stop_signal_send(parent, caller.tid);
        _exit(kill(parent, SIGCONT));
    }
    waitpid(child, NULL, 0);
    check_not_early(&caller);
    ck_assert_uint_lt(caller.elapsed_ns, (WAIT_MS + STOPPED_MS) * NS_PER_MS);
}

static bool cleaned_up;

static void clean_up(void *unused)
{
    (void)unused;
    cleaned_up = true;
}

static long (*cancelled_call)(void);

static long write_for_ever(void)
{
    static const char data[1 << 17];
    int ends[2];
    while (pipe(ends) == 0 && write(ends[1], data, sizeof data) > 0)
        pthread_testcancel();
    return 0;
}

static long (*const cancelled_calls[])(void) = {call_usleep, write_for_ever, call_terminal,
                                                call_endless_poll, call_recv};

static long wait_with_clean_up(void)
{
    pthread_cleanup_push(clean_up, NULL);
    cancelled_call();
    pthread_cleanup_pop(0);
    return 0;
}

static void cancel(void *caller)
{
    pthread_cancel(((struct caller *)caller)->thread);
}

START_TEST(a_resumed_wait_can_be_cancelled)
{
    wait_ms = 1000000;
    cancelled_call = cancelled_calls[_i];
    struct caller caller = {.name = "the wait", .call = wait_with_clean_up};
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
    tcase_add_test(tests, an_inline_call_keeps_its_wide_registers);
    tcase_add_loop_test(tests, a_call_inside_libc_is_finished_too, 0, 2);
    tcase_add_loop_test(tests, a_number_is_followed_to_its_call, 0, GENC_COUNT(indirect_sleeps));
    tcase_add_loop_test(tests, a_number_that_depends_on_the_path_is_not_guessed, 0, 2);
    tcase_add_test(tests, an_alternate_stack_does_not_expose_an_inline_call);
    tcase_add_test(tests, too_few_completions_do_not_end_a_wait);
    tcase_add_test(tests, a_read_only_time_out_is_not_written);
    tcase_add_loop_test(tests, a_wait_that_the_kernel_is_about_to_restart_goes_on, 0,
                        2 * GENC_COUNT(restarted_calls));
    tcase_add_test(tests, a_sleep_keeps_its_end_across_sigstop);
    tcase_add_loop_test(tests, a_resumed_wait_can_be_cancelled, 0, GENC_COUNT(cancelled_calls));
}
