/* Makes the library's own system calls fail, as the environment asks:
 *   FAULT_LIST=PATH    append every place to PATH, as "file:line function call"
 *   FAULT_TRACE=PATH   append each place that is reached, once per process, if its call could fail
 *   FAULT_TRACE_SURE=PATH  likewise, if only a seccomp filter could make it fail
 *   FAULT_FORBID=NAME  behave as if the program's filter forbade one such call
 *   FAULT_PLACE=LIST   fail the calls made at each "file:line" listed, or anywhere if it is "all"
 *   FAULT_PERIOD=N     fail one in N of those, at random (default: every one)
 *   FAULT_SEED=N       seed that choice and the choice of error
 * Runs inside malloc, stops and raw clones, so it uses neither locks nor TLS. */
#include "tests/faults/intercept.h"

#include "base/check.h"
#include "base/text.h"
#include "scan/os/seccomp.h"
#include "tests/faults/cue.h"
#include "tests/hazards/filter.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>

enum { PLACE_BYTES = 128, MAX_ERRORS = 3 };

struct fault_cue fault_cue;

#define SURE(call)                                                                                 \
    {                                                                                              \
        "SYS_" #call, SYS_##call                                                                   \
    }

/* These never fail now and then. Of futex, that is true of waking. */
static const struct {
    const char *name;
    int number;
} sure_calls[] = {SURE(close),   SURE(futex),  SURE(geteuid),        SURE(getpid),
                  SURE(getppid), SURE(gettid), SURE(rt_sigprocmask), SURE(sched_yield)};

/* The errors that this call could fail with at any time; none if it is sure. */
static const int *errors_of(long number, long second_argument)
{
    static const int none[MAX_ERRORS],
        interrupted[] = {EINTR, EINTR, EAGAIN}, memory[] = {ENOMEM, EAGAIN, EPERM},
        descriptor[] = {EMFILE, ENOENT, EACCES}, transfer[] = {EIO, EINTR, ENOMEM},
        sending[] = {EAGAIN, ENOBUFS, EPIPE}, refused[] = {EPERM, ENOSYS, EINVAL};
    long command = second_argument & FUTEX_CMD_MASK;
    if (number == SYS_futex && (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET))
        return interrupted;
    for (size_t i = 0; i < GENC_COUNT(sure_calls); i++)
        if (number == sure_calls[i].number)
            return none;
    switch (number) {
    case SYS_clone:
    case SYS_madvise:
    case SYS_mmap:
    case SYS_mprotect:
    case SYS_mremap:
    case SYS_munmap:
    case SYS_rt_tgsigqueueinfo:
        return memory;
    case SYS_sendto:
        return sending;
    case SYS_open:
    case SYS_openat:
        return descriptor;
    case SYS_getdents64:
    case SYS_pread64:
    case SYS_read:
    case SYS_write:
        return transfer;
    default:
        return refused;
    }
}

static uint64_t scramble(uint64_t value)
{
    value = (value ^ value >> 31) * 0x9e3779b97f4a7c15;
    return (value ^ value >> 29) * 0xbf58476d1ce4e5b9 >> 16;
}

static uint64_t setting(const char *name, uint64_t fallback)
{
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : fallback;
}

static bool place_is_listed(const struct fault_place *place, const char *list)
{
    char name[PLACE_BYTES];
    size_t length = text_format(name, sizeof name, "%s:%d", place->file, place->line);
    for (const char *found = list; (found = strstr(found, name)); found++)
        if (strcspn(found, " ") == length)
            return true;
    return false;
}

/* The file is opened each time, since the program or a helper may have closed every descriptor. */
static void place_append(const char *path, const struct fault_place *place)
{
    char line[2 * PLACE_BYTES];
    text_format(line, sizeof line, "%s:%d %s %s", place->file, place->line, place->function,
                place->call);
    size_t length = strcspn(line, ",");
    line[length++] = '\n';
    long fd = cpu_syscall(SYS_open, (long)path, O_WRONLY | O_APPEND | O_CREAT, 0600, 0, 0, 0);
    cpu_syscall(SYS_write, fd, (long)line, (long)length, 0, 0, 0);
    cpu_syscall(SYS_close, fd, 0, 0, 0, 0, 0);
}

int fault_choose(struct fault_place *place, long number, long second_argument)
{
    const int *errors = errors_of(number, second_argument);
    if (fault_cue.function && strcmp(place->function, fault_cue.function) == 0) {
        void (*action)(void) = __atomic_exchange_n(&fault_cue.action, NULL, __ATOMIC_ACQ_REL);
        if (action)
            action();
    }
    if (!__atomic_exchange_n(&place->is_traced, true, __ATOMIC_RELAXED)) {
        const char *trace = getenv(errors[0] ? "FAULT_TRACE" : "FAULT_TRACE_SURE");
        if (trace)
            place_append(trace, place);
    }
    const char *wanted = getenv("FAULT_PLACE");
    if (!errors[0] || !wanted || (strcmp(wanted, "all") != 0 && !place_is_listed(place, wanted)))
        return 0;
    static uint64_t draws;
    uint64_t seed = setting("FAULT_SEED", 0), draw = GENC_ADD(draws, 1) - 1;
    bool is_spared = scramble(seed << 32 | (draw + 1)) % setting("FAULT_PERIOD", 1);
    return is_spared ? 0 : errors[(seed + draw) % MAX_ERRORS];
}

long fault_call(struct fault_place *place, long number, long a, long b, long c, long d, long e,
                long f)
{
    GENC_CHECK(number != SYS_kill || a > 0); /* A failed getpid must not signal other processes. */
    int error = fault_choose(place, number, b);
    return error ? -error : sys_call_unless_vetoed(number, a, b, c, d, e, f);
}

/* The kernel never sees this filter, so the program's own calls still work. */
static void pretend_to_forbid(const char *call)
{
    for (size_t i = 0; i < GENC_COUNT(sure_calls); i++)
        if (strcmp(call, sure_calls[i].name) == 0)
            seccomp_installing(filter_of((int[]){sure_calls[i].number, -1},
                                         SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW),
                               true);
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's names */
GENC_SHARED struct fault_place *__start_fault_places[], *__stop_fault_places[];

/* Before the library's own, so that the filter binds from the start. */
__attribute__((constructor(101))) static void start(void)
{
    const char *list = getenv("FAULT_LIST"), *forbidden = getenv("FAULT_FORBID");
    for (struct fault_place **at = __start_fault_places; list && at < __stop_fault_places; at++)
        place_append(list, *at);
    if (forbidden)
        pretend_to_forbid(forbidden);
}
