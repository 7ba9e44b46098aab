#include "gc/observe/requests.h"

#include "base/options.h"
#include "base/section.h"
#include "base/sys.h"
#include "format/request.h"
#include "gc/collect/collect.h"
#include "gc/collect/log/counters.h"
#include "gc/observe/leak_check.h"
#include "gc/observe/record/record.h"
#include "gc/observe/record/timeline.h"
#include "gc/observe/report/deliver.h"
#include "gc/observe/report/publish.h"
#include "gc/observe/report/run.h"
#include "gc/trim.h"
#include "scan/stop/world.h"

#include <sys/auxv.h>

_Static_assert((int)REQUEST_SIGNAL == WORLD_SIGNAL, "requests share the stop's handler");

#define FRESH_NS (60 * NS_PER_S)
#define FRESH_WHILE_GROWING_NS NS_PER_S
#define QUICKLY_TRACED_BYTES (64 * MIB)
enum { PAUSE_SHARE = 1000 }; /* watching a steady process pauses it for one part in so many */

struct change {
    struct occasion *occasion;
    void (*after_set)(void);
};

/* Collector's lock held. Returns why not, or NULL. */
static const char *apply(char *setting)
{
    char *value = strchr(setting, '=');
    if (!value)
        return "it got no setting from this user";
    *value++ = '\0';
    size_t stacks = options.stacks, profile = options.profile;
    if (!options_set(setting, value))
        return "its library does not know that option or value";
    const char *refusal = options.profile != profile ? "a profile must start with the program"
                          : strcmp(setting, "GENC_STACKS") == 0
                              ? record_change((unsigned)options.stacks)
                              : NULL;
    if (refusal) {
        options.stacks = stacks;
        options.profile = profile;
    }
    return refusal;
}

static void set_option(void *argument)
{
    const struct change *change = argument;
    char setting[REQUEST_SETTING_MAX];
    deliver_fetch(change->occasion->token, setting, sizeof setting);
    change->occasion->refusal = apply(setting);
    if (change->occasion->refusal)
        return;
    alloc_apply_options();
    collect_reconsider();
    change->after_set();
}

/* A block waits for one cycle after the one that finds it lost. */
static const char *collect_and_return_memory(void)
{
    const char *skipped = collect_now(PLAN_FULL, "command");
    if (!skipped && counters.waiting_bytes)
        skipped = collect_now(PLAN_FULL, "command");
    collect_lock();
    trim_from_handler();
    collect_unlock();
    return skipped;
}

/* Cycles follow allocation, so the figures of an idle or a small process could be any age. */
static bool are_figures_stale(void)
{
    uint64_t last_ns = GENC_MAX(counters.cycle_ns, counters.skip_ns);
    bool has_grown = heap_used_bytes() > counters.used_bytes + counters.used_bytes / 4 + MIB;
    uint64_t fresh_ns = has_grown ? FRESH_WHILE_GROWING_NS
                                  : GENC_MAX(FRESH_NS, PAUSE_SHARE * counters.last_pause_ns);
    return !timeline_since_start_ns(last_ns) || sys_now_ns() - last_ns > fresh_ns;
}

static void act(enum request_kind kind, struct change change)
{
    record_init();
    if (kind == REQUEST_SET) {
        collect_lock();
        const char *failure = world_enter(set_option, &change);
        change.occasion->refusal = failure ? failure : change.occasion->refusal;
        collect_unlock();
    } else if (kind == REQUEST_COLLECT) {
        change.occasion->refusal = collect_and_return_memory();
    } else if (heap_used_bytes() <= QUICKLY_TRACED_BYTES) {
        collect_now(PLAN_FULL, "stat");
    } else {
        collect_poll(0);
    }
}

/* These wait for locks, whose holder may need to stop this thread. So the signal is let in again,
 * and a repeat of the request that comes meanwhile is dropped. */
static void act_and_answer(enum request_kind kind, struct change change)
{
    static uint32_t acting_pid; /* a fork leaves the parent's */
    uint32_t pid = run_current()->pid;
    signal_mask mask = 0;
    if (sections_here.depth || leak_check_is_blocked() ||
        __atomic_exchange_n(&acting_pid, pid, __ATOMIC_ACQUIRE) == pid)
        return;
    if (publish_is_due(change.occasion) &&
        signals_set_mask(SIGNALS_ALL & ~SIGNALS_ONE(WORLD_SIGNAL), &mask)) {
        int program_errno = errno;
        act(kind, change);
        errno = program_errno;
        signals_set_mask(mask, NULL);
        leak_check_try(change.occasion);
    }
    __atomic_store_n(&acting_pid, 0, __ATOMIC_RELEASE);
}

bool requests_serve(const siginfo_t *info, void (*after_set)(void))
{
    enum request_kind kind = (enum request_kind)info->si_errno;
    if (info->si_code != SI_QUEUE || kind < REQUEST_SNAPSHOT || kind > REQUEST_COLLECT)
        return false;
    struct occasion occasion = {.cause = kind == REQUEST_SNAPSHOT ? SNAPSHOT_REQUESTED
                                                                  : SNAPSHOT_COUNTERS_ONLY,
                                .token = (uintptr_t)info->si_value.sival_ptr};
    /* A privileged program can be signalled by the user who started it. */
    if (!occasion.token || getauxval(AT_SECURE))
        return true;
    if (kind == REQUEST_SNAPSHOT || (kind == REQUEST_COUNTERS && !are_figures_stale()))
        leak_check_try(&occasion);
    else
        act_and_answer(kind, (struct change){&occasion, after_set});
    return true;
}
