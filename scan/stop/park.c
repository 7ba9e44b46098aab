#include "scan/stop/park.h"

#include "base/check.h"
#include "scan/os/seccomp.h"
#include "scan/os/task.h"
#include "scan/stop/resume/resume.h"
#include "scan/stop/stop_signal.h"

#include <limits.h>
#include <linux/futex.h>

/* How long the main thread gets to take a pending signal. */
enum { LEADER_NAP_NS = 50000, LEADER_NAPS = 1000 };

/* NULL while the park is closed; otherwise a list that ends in `list_end`. */
static struct parked *newest;
static struct parked list_end;

/* Futexes. `arrived` is only a hint, since a thread of an earlier stop may still add to it. */
static uint32_t arrived, awaited, leader_futex, common_futex;
static pid_t leader;

/* Waking many threads takes milliseconds, so park_close wakes a few and one of those wakes the
 * rest. */
enum { MANY_THREADS = 64, FIRST_WOKEN = 4 };
static bool rest_need_waking, woke_only_some;

static void wake(uint32_t *futex, int count)
{
    __atomic_add_fetch(futex, 1, __ATOMIC_RELEASE);
    sys_call(SYS_futex, futex, FUTEX_WAKE_PRIVATE, count);
}

static bool add_to_list(struct parked *self)
{
    self->earlier = GENC_LOAD(newest);
    while (self->earlier)
        if (__atomic_compare_exchange_n(&newest, &self->earlier, self, false, __ATOMIC_SEQ_CST,
                                        __ATOMIC_RELAXED))
            return true;
    return false;
}

void park_here(pid_t tid, const ucontext_t *context)
{
    struct parked self = {0};
    context_describe(&self.thread, tid, context, (uintptr_t)&self);
    if (!add_to_list(&self))
        return;
    if (__atomic_add_fetch(&arrived, 1, __ATOMIC_SEQ_CST) ==
        __atomic_load_n(&awaited, __ATOMIC_SEQ_CST))
        sys_call(SYS_futex, &arrived, FUTEX_WAKE_PRIVATE, 1);
    uint32_t *futex = self.thread.tid == GENC_LOAD(leader) ? &leader_futex : &common_futex;
    for (;;) {
        uint32_t seen = __atomic_load_n(futex, __ATOMIC_ACQUIRE);
        if (__atomic_load_n(&self.released, __ATOMIC_ACQUIRE))
            break;
        sys_call(SYS_futex, futex, FUTEX_WAIT_PRIVATE, seen);
    }
    if (GENC_LOAD(rest_need_waking) &&
        __atomic_exchange_n(&rest_need_waking, false, __ATOMIC_SEQ_CST))
        wake(&common_futex, INT_MAX);
}

/* The handler cannot do without these, and runs under each thread's own seccomp filter. */
static bool handler_is_permitted(void)
{
    static const struct call needed[] = {
        {.number = SYS_rt_sigreturn},
        {.number = SYS_futex, {0, FUTEX_WAIT_PRIVATE}},
        {.number = SYS_futex, {0, FUTEX_WAKE_PRIVATE}},
        {.number = SYS_rt_sigprocmask, {SIG_SETMASK, 0, 0, sizeof(signal_mask)}},
    };
    for (size_t i = 0; i < GENC_COUNT(needed); i++)
        if (!seccomp_grants(needed[i].number, needed[i].arguments))
            return false;
    return true;
}

bool park_open(pid_t pid)
{
    GENC_ASSERT(!park_is_open());
    if (woke_only_some)
        wake(&common_futex, INT_MAX); /* Those may not have woken the rest yet. */
    woke_only_some = false;
    GENC_STORE(leader, pid);
    GENC_STORE(arrived, 0);
    GENC_STORE(awaited, 0);
    __atomic_store_n(&newest, &list_end, __ATOMIC_SEQ_CST);
    return !stop_signal_is_ignored() && handler_is_permitted() && stop_signal_install();
}

const struct parked *park_newest(void)
{
    return __atomic_load_n(&newest, __ATOMIC_ACQUIRE);
}

void park_wait(size_t count, uint64_t timeout_ns)
{
    __atomic_store_n(&awaited, (uint32_t)count, __ATOMIC_SEQ_CST);
    uint32_t seen = __atomic_load_n(&arrived, __ATOMIC_SEQ_CST);
    struct timespec timeout = sys_timespec(timeout_ns);
    if (seen != count)
        sys_call(SYS_futex, &arrived, FUTEX_WAIT_PRIVATE, seen, &timeout);
}

static signal_mask pending_signals(void)
{
    signal_mask pending = 0;
    sys_call(SYS_rt_sigpending, &pending, sizeof pending);
    return pending;
}

/* Linux gives a signal for the whole process to the main thread if that will take it, and programs
 * count on it. One that came during the stop would go to whichever thread resumes first. */
static void release_leader(struct parked *each)
{
    signal_mask its_own = ~*(const signal_mask *)&each->thread.context->uc_sigmask;
    its_own &= pending_signals();
    if (its_own)
        its_own &= task_process_signals(); /* The rest are the caller's. */
    __atomic_store_n(&each->released, true, __ATOMIC_RELEASE);
    wake(&leader_futex, 1);
    for (int naps = 0; its_own && naps < LEADER_NAPS; naps++) {
        sys_nap(LEADER_NAP_NS);
        its_own &= pending_signals();
    }
}

void park_close(void)
{
    if (!park_is_open())
        return;
    resume_prepare();
    struct parked *others = __atomic_exchange_n(&newest, NULL, __ATOMIC_SEQ_CST);
    for (struct parked **link = &others; *link != &list_end; link = &(*link)->earlier) {
        struct parked *each = *link;
        if (each->thread.tid == leader) {
            *link = each->earlier;
            release_leader(each);
            break;
        }
    }
    if (others == &list_end)
        return;
    size_t count = 0;
    for (; others != &list_end; count++) {
        struct parked *earlier = others->earlier;
        __atomic_store_n(&others->released, true, __ATOMIC_RELEASE);
        others = earlier;
    }
    woke_only_some = count > MANY_THREADS;
    __atomic_store_n(&rest_need_waking, woke_only_some, __ATOMIC_SEQ_CST);
    wake(&common_futex, woke_only_some ? FIRST_WOKEN : INT_MAX);
}

bool park_is_open(void)
{
    return __atomic_load_n(&newest, __ATOMIC_SEQ_CST) != NULL;
}

void park_forget(void)
{
    GENC_STORE(newest, NULL);
}
