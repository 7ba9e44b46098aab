#include "gc/trim.h"

#include "base/section.h"
#include "base/sys.h"
#include "gc/collect/collect.h"
#include "gc/heap/pages.h"
#include "gc/heap/paging.h"
#include "gc/heap/rules.h"
#include "gc/heap/tlab.h"
#include "scan/os/alarm.h"
#include "scan/os/seccomp.h"
#include "scan/stop/stop_signal.h"
#include "scan/stop/world.h"

#include <linux/membarrier.h>
#include <sys/resource.h>
#include <sys/single_threaded.h>

#define TICK_NS NS_PER_S
#define QUIET_NS (2 * TICK_NS)
#define RETRY_NS (50 * NS_PER_MS)
enum { RETRIES = 10 };

/* How much is returned at a time, which bounds the pause. */
#define BUSY_PIECE_BYTES (8 * MIB)
#define QUIET_PIECE_BYTES (256 * MIB)

/* Before the heap grows, this many times as much room in spans is searched for free pages. */
enum { GROWTH_REACH = 4 };
#define GROWTH_STEP_BYTES (128 * KIB)

size_t trim_learn_bytes = 16 * MIB;

static struct alarm timer = {.signal = WORLD_SIGNAL};
static bool may_use_timer;

/* Written under the collector's lock, or with one thread. */
static uint64_t next_tick_ns;
static bool is_timed; /* the timer is set, or cannot be until the next tick */

static bool has_stale_spans;

static uint64_t now_ns(void)
{
    return sys_clock_ns(CLOCK_MONOTONIC_COARSE);
}

static bool needs_timer(void)
{
    return heap_spare_bytes() / 2 > pages_floor_bytes();
}

/* world_enter lends a stack, lets a handler be stopped while it waits, and refuses a vfork child,
 * whose timer would not be the process's. */
static bool run_entered(void (*work)(void *), void *argument)
{
    if (!world_is_entered_here())
        return !world_enter(work, argument);
    work(argument);
    return true;
}

static void set_timer_entered(void *delay_ns)
{
    bool is_set = may_use_timer && stop_signal_install() && !stop_signal_is_ignored() &&
                  alarm_set(&timer, *(const uint64_t *)delay_ns);
    struct rlimit address_space = {RLIM_INFINITY, RLIM_INFINITY};
    sys_call(SYS_prlimit64, 0, RLIMIT_AS, NULL, &address_space);
    pages_limit_reserve(reserve_limit_bytes(is_set, address_space.rlim_cur));
}

/* 0 clears it. */
static void set_timer(uint64_t delay_ns)
{
    run_entered(set_timer_entered, &delay_ns);
    GENC_STORE(is_timed, delay_ns != 0);
}

void trim_notice_threads(void)
{
    static bool had_threads;
    bool has_threads = !__libc_single_threaded;
    if (GENC_LOAD(had_threads) != has_threads && GENC_LOAD(may_use_timer)) {
        GENC_STORE(had_threads, has_threads);
        stop_signal_install();
    }
}

static bool call_membarrier(int command)
{
    return seccomp_allows(SYS_membarrier, command) && sys_call(SYS_membarrier, command) == 0;
}

void trim_expect_threads(void)
{
    call_membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
}

static void stop_briefly(void *has_stopped)
{
    if (world_stop())
        return;
    world_resume();
    *(bool *)has_stopped = true;
}

/* A stop is a barrier too, but wakes every thread. */
static bool fence_threads(void)
{
    bool is_fenced = call_membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
    if (!is_fenced)
        run_entered(stop_briefly, &is_fenced);
    return is_fenced;
}

/* This waits for the heap's locks with the program's signals open: a runtime that suspends its
 * threads by signal may have caught one with a lock, and be waiting for this one. */
static void tick(void)
{
    /* A program that seldom takes a slow path leaves what is overdue to the timer. */
    bool is_behind = GENC_LOAD(has_stale_spans) || pages_trim(0);
    if (now_ns() >= next_tick_ns) {
        GENC_STORE(next_tick_ns, now_ns() + TICK_NS);
        tlab_tick();
        if (tlab_idle_bytes() > pages_floor_bytes() / 2)
            tlab_drain(true, fence_threads);
        arena_tick();
        pages_tick();
        /* Once begun, returning them goes on to the end. */
        if (heap_loose_bytes() > pages_floor_bytes())
            GENC_STORE(has_stale_spans, true);
    }
    bool is_needed = needs_timer();
    if (is_needed ? !is_timed || !is_behind : is_timed)
        set_timer(is_needed ? QUIET_NS : 0);
}

static void return_quietly(void *unused)
{
    (void)unused;
    size_t budget_bytes = QUIET_PIECE_BYTES;
    tlab_drain(false, fence_threads);
    arena_trim();
    arena_return_pages(ARENA_ALL, &budget_bytes);
    pages_purge();
    GENC_STORE(is_timed, false);
    if (!budget_bytes)
        set_timer(RETRY_NS);
}

static void learn_host(void *unused)
{
    (void)unused;
    paging_learn_host();
}

/* The collector's lock keeps forks out. */
static bool run_alone(void (*work)(void *))
{
    if (!collect_try_lock())
        return false;
    world_enter(work, NULL);
    collect_unlock();
    return true;
}

void trim_step(size_t freed_bytes)
{
    if (heap_lock_depth || heap_is_locked_here() || world_is_entered_here())
        return;
    if (heap_span_bytes() >= GENC_LOAD(trim_learn_bytes) && run_alone(learn_host))
        GENC_STORE(trim_learn_bytes, SIZE_MAX);
    pages_trim(freed_bytes + BUSY_PIECE_BYTES);
    size_t budget_bytes = GROWTH_REACH * pages_take_growth(GROWTH_STEP_BYTES);
    if (budget_bytes)
        arena_return_pages(ARENA_LOOSE, &budget_bytes);
    bool is_due = now_ns() >= GENC_LOAD(next_tick_ns) || (!GENC_LOAD(is_timed) && needs_timer());
    if (is_due && collect_try_lock()) {
        tick();
        collect_unlock();
    }
    if (GENC_LOAD(has_stale_spans) &&
        __atomic_exchange_n(&has_stale_spans, false, __ATOMIC_RELAXED)) {
        budget_bytes = BUSY_PIECE_BYTES;
        arena_return_pages(ARENA_STALE, &budget_bytes);
        GENC_STORE(has_stale_spans, !budget_bytes);
    }
}

bool trim_all(void)
{
    size_t budget_bytes = SIZE_MAX;
    tlab_flush();
    arena_trim();
    size_t bytes = arena_return_pages(ARENA_ALL, &budget_bytes);
    return bytes + pages_purge() > 0;
}

void trim_from_handler(void)
{
    world_enter(return_quietly, NULL);
}

void trim_init(void)
{
    may_use_timer = true;
    is_timed = false;
    next_tick_ns = now_ns() + TICK_NS;
}

bool trim_on_signal(const siginfo_t *info)
{
    if (!alarm_has_sent(&timer, info))
        return false;
    static unsigned busy_count;
    bool is_busy = sections_here.depth || world_is_entered_here() || !run_alone(return_quietly);
    busy_count = is_busy ? busy_count + 1 : 0;
    /* A thread may stay inside genc for good, and the process must still come to rest. */
    if (is_busy && busy_count < RETRIES)
        alarm_set(&timer, RETRY_NS << busy_count);
    return true;
}
