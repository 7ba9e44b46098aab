#include "scan/stop/resume/resume_wait.h"

#include <linux/aio_abi.h>
#include <linux/bpf.h>
#include <linux/futex.h>
#include <linux/io_uring.h>
#include <sys/time.h>

/* Newer than some systems' headers. */
enum { URING_ABSOLUTE_TIMER = 1 << 5, URING_REGISTERED_ARGUMENT = 1 << 6 };

enum time_form { TIME_NONE, TIME_MS, TIME_SPEC, TIME_VAL };
enum mask_form { MASK_NONE, MASK_POINTER, MASK_INDIRECT };

struct rule {
    short number;
    unsigned char time_form, time_at;
    unsigned char rest_at; /* unless 0, where the kernel has stored the time that remained */
    unsigned char mask_form, mask_at;
};

/* The calls that take a time-out or a signal mask. */
static const struct rule rules[] = {
    {.number = SYS_futex, TIME_SPEC, 3},
    {.number = SYS_clock_nanosleep, TIME_SPEC, 2, 3},
    {.number = SYS_nanosleep, TIME_SPEC, 0, 1},
    {.number = SYS_poll, TIME_MS, 2},
    {.number = SYS_ppoll, TIME_SPEC, 2, 2, MASK_POINTER, 3},
    {.number = SYS_select, TIME_VAL, 4, 4},
    {.number = SYS_pselect6, TIME_SPEC, 4, 4, MASK_INDIRECT, 5},
    {.number = SYS_epoll_wait, TIME_MS, 3},
    {.number = SYS_epoll_pwait, TIME_MS, 3, 0, MASK_POINTER, 4},
    {.number = SYS_epoll_pwait2, TIME_SPEC, 3, 0, MASK_POINTER, 4},
    {.number = SYS_io_getevents, TIME_SPEC, 4},
    {.number = SYS_io_pgetevents, TIME_SPEC, 4, 0, MASK_INDIRECT, 5},
    {.number = SYS_io_uring_enter, .mask_form = MASK_POINTER, 4},
    {.number = SYS_rt_sigsuspend, .mask_form = MASK_POINTER, 0},
    {.number = SYS_rt_sigtimedwait, TIME_SPEC, 2},
    {.number = SYS_semtimedop, TIME_SPEC, 3},
};

/* Where one call keeps its relative time-out, and whether it brings its own signal mask. */
struct wait {
    enum time_form time_form;
    long *time;
    void *rest;
    bool has_mask;
    struct io_uring_getevents_arg uring; /* a copy, since the program's may be constant */
};

static const struct rule *rule_for(long number)
{
    for (size_t i = 0; i < GENC_COUNT(rules); i++)
        if (rules[i].number == number)
            return &rules[i];
    return NULL;
}

static bool has_relative_time(const struct rule *rule, const long *arguments)
{
    if (rule->number == SYS_futex && (arguments[1] & FUTEX_CMD_MASK) != FUTEX_WAIT)
        return false;
    if (rule->number == SYS_clock_nanosleep && arguments[1] & TIMER_ABSTIME)
        return false;
    long time = arguments[rule->time_at];
    return rule->time_form == TIME_MS ? (int)time > 0 : rule->time_form != TIME_NONE && time;
}

static bool has_uring_argument(const struct call *call)
{
    return call->number == SYS_io_uring_enter && call->arguments[3] & IORING_ENTER_EXT_ARG;
}

bool wait_is_timed(const struct call *call)
{
    const struct rule *rule = rule_for(call->number);
    return rule && (has_relative_time(rule, call->arguments) || has_uring_argument(call));
}

static bool has_mask(const struct rule *rule, const long *arguments)
{
    const long *mask = (const long *)arguments[rule->mask_at];
    return rule->mask_form != MASK_NONE && mask && (rule->mask_form == MASK_POINTER || *mask);
}

/* A signal makes these return a count where others fail. Moves `call` on to what is left. */
static bool advance(struct call *call)
{
    long *arguments = call->arguments;
    if (call->result < 0)
        return call->result == -EINTR;
    /* With some completions ready but too few, this returns as if it had waited for all. */
    if (call->number == SYS_io_uring_enter) {
        bool waits = call->result == (uint32_t)arguments[1] &&
                     (uint32_t)arguments[2] > !call->result &&
                     arguments[3] & IORING_ENTER_GETEVENTS;
        arguments[1] = 0;
        return waits;
    }
    if (!call->result || (call->number != SYS_io_getevents && call->number != SYS_io_pgetevents))
        return false;
    arguments[1] -= call->result;
    arguments[2] -= call->result;
    arguments[3] += call->result * (long)sizeof(struct io_event);
    return arguments[1] > 0;
}

/* Any call but close that fails with EINTR. The verifier of BPF programs says EAGAIN instead. */
static bool has_done_nothing(const struct call *call)
{
    if (call->number == SYS_bpf && (int)call->arguments[0] == BPF_PROG_LOAD)
        return call->result == -EAGAIN;
    return call->result == -EINTR && call->number != CALL_UNKNOWN && call->number != SYS_close;
}

enum wait_plan wait_plan(const struct call *call)
{
    const struct rule *rule = rule_for(call->number);
    if (!rule)
        return has_done_nothing(call) ? WAIT_REWIND : WAIT_LEAVE;
    struct call rest = *call;
    if (!advance(&rest) ||
        (has_uring_argument(call) && call->arguments[3] & URING_REGISTERED_ARGUMENT))
        return WAIT_LEAVE;
    bool as_it_is = call->result < 0 && !wait_is_timed(call) && !has_mask(rule, call->arguments);
    return as_it_is ? WAIT_REWIND : WAIT_FINISH;
}

static void describe(struct wait *wait, struct call *call)
{
    const struct rule *rule = rule_for(call->number);
    long *arguments = call->arguments;
    *wait = (struct wait){.has_mask = has_mask(rule, arguments)};
    if (has_uring_argument(call)) {
        wait->uring = *(const struct io_uring_getevents_arg *)arguments[4];
        arguments[4] = (long)&wait->uring;
        wait->has_mask = wait->uring.sigmask != 0;
        wait->time = (long *)&wait->uring.ts;
        if (*wait->time && !(arguments[3] & URING_ABSOLUTE_TIMER))
            wait->time_form = TIME_SPEC;
    } else if (has_relative_time(rule, arguments)) {
        wait->time_form = rule->time_form;
        wait->time = &arguments[rule->time_at];
        wait->rest = rule->rest_at ? (void *)arguments[rule->rest_at] : NULL;
    }
}

union time {
    struct timespec spec;
    struct timeval val;
};

static uint64_t time_load(enum time_form form, long argument)
{
    const union time *time = (const union time *)argument;
    if (form == TIME_MS)
        return (uint32_t)argument * NS_PER_MS;
    if (form == TIME_VAL)
        return sys_span_ns(time->val.tv_sec, time->val.tv_usec * (long)NS_PER_US);
    return sys_span_ns(time->spec.tv_sec, time->spec.tv_nsec);
}

/* Returns the argument. Rounds up, so that no wait ends early. */
static long time_store(enum time_form form, uint64_t ns, union time *time)
{
    if (form == TIME_MS)
        return (long)((ns + NS_PER_MS - 1) / NS_PER_MS);
    time->spec = sys_timespec(form == TIME_VAL ? ns + NS_PER_US - 1 : ns);
    if (form == TIME_VAL)
        time->val.tv_usec /= (long)NS_PER_US;
    return (long)time;
}

static bool counts_cpu_time(const struct call *call)
{
    clockid_t clock = (clockid_t)call->arguments[0];
    return call->number == SYS_clock_nanosleep && (clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID);
}

static uint64_t now_for(const struct call *call)
{
    return sys_clock_ns(counts_cpu_time(call) ? (clockid_t)call->arguments[0] : CLOCK_MONOTONIC);
}

static uint64_t left_until(uint64_t deadline_ns, const struct call *call)
{
    uint64_t now_ns = now_for(call);
    return deadline_ns > now_ns ? deadline_ns - now_ns : 0;
}

static void repeat(struct attempt *attempt, struct wait *wait, uint64_t deadline_ns)
{
    union time time;
    long total = 0;
    do {
        if (wait->time_form)
            *wait->time =
                time_store(wait->time_form, left_until(deadline_ns, &attempt->call), &time);
        attempt->stopped = false;
        call_attempt(attempt);
        total += GENC_MAX(attempt->call.result, 0);
    } while (attempt->stopped && !attempt->handled && advance(&attempt->call));
    if (total)
        attempt->call.result = total;
}

void wait_repeat(struct attempt *attempt, uint64_t start_ns)
{
    struct wait wait;
    describe(&wait, &attempt->call);
    repeat(attempt, &wait, wait.time_form ? start_ns + time_load(wait.time_form, *wait.time) : 0);
}

static uint64_t deadline_of(const struct wait *wait, const struct resumption *resumption)
{
    const struct call *call = &resumption->call;
    if (!wait->time_form)
        return 0;
    uint64_t asked_ns = time_load(wait->time_form, *wait->time);
    uint64_t rest_ns = wait->rest ? time_load(wait->time_form, (long)wait->rest) : asked_ns;
    if (counts_cpu_time(call))
        return now_for(call) + rest_ns;
    /* The kernel may have stored the rest long ago, when SIGSTOP came. */
    if (wait->rest == (void *)*wait->time)
        asked_ns = resumption->overwritten ? resumption->overwritten : UINT64_MAX / 2;
    return GENC_MIN(resumption->start_ns + asked_ns, resumption->cut_ns + rest_ns);
}

void wait_update_batch_timeout(const struct resumption *resumption)
{
    const struct call *call = &resumption->call;
    if (call->arguments[4] && resumption->overwritten)
        *(struct timespec *)call->arguments[4] =
            sys_timespec(left_until(resumption->start_ns + resumption->overwritten, call));
}

long wait_finish(const struct resumption *resumption)
{
    struct attempt attempt = {.call = resumption->call};
    long done = GENC_MAX(attempt.call.result, 0);
    advance(&attempt.call);
    struct wait wait;
    describe(&wait, &attempt.call);
    attempt.mask = wait.has_mask ? NULL : &resumption->program_mask;
    uint64_t deadline_ns = deadline_of(&wait, resumption);
    repeat(&attempt, &wait, deadline_ns);
    /* select and ppoll accept a read-only time-out. The kernel's write is the test for one. */
    if (wait.rest && sys_call(SYS_clock_gettime, CLOCK_MONOTONIC, wait.rest) == 0)
        time_store(wait.time_form, left_until(deadline_ns, &attempt.call), wait.rest);
    return done ? done + GENC_MAX(attempt.call.result, 0) : attempt.call.result;
}
