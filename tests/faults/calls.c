/* Makes the library's own system calls fail, as the environment asks:
 *   FAULT_TRACE=PATH   append the place of each call that could fail to PATH, once per process
 *   FAULT_PLACE=LIST   fail the calls made at each "file:line" listed, or anywhere if it is "all"
 *   FAULT_PERIOD=N     fail one in N of those, at random (default: every one)
 *   FAULT_SEED=N       seed that choice and the choice of error
 * Runs inside malloc, stops and raw clones, so it uses neither locks nor TLS. */
#include "tests/faults/intercept.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>

enum { PLACE_BYTES = 128, PLACE_SLOTS = 1 << 16, MAX_ERRORS = 3 };

/* The errors that the kernel or a filter could give this call; none if it always succeeds. */
static const int *errors_of(long number, long second_argument)
{
    static const int none[MAX_ERRORS],
        interrupted[] = {EINTR, EINTR, EAGAIN}, memory[] = {ENOMEM, EAGAIN, EPERM},
        descriptor[] = {EMFILE, ENOENT, EACCES}, transfer[] = {EIO, EINTR, ENOMEM},
        refused[] = {EPERM, ENOSYS, EINVAL};
    switch (number) {
    case SYS_close:
    case SYS_exit:
    case SYS_exit_group:
    case SYS_geteuid:
    case SYS_getpid:
    case SYS_getppid:
    case SYS_gettid:
    case SYS_getuid:
    case SYS_rt_sigprocmask:
    case SYS_sched_yield:
        return none;
    case SYS_futex: {
        long command = second_argument & FUTEX_CMD_MASK;
        return command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET ? interrupted : none;
    }
    case SYS_clone:
    case SYS_madvise:
    case SYS_mmap:
    case SYS_mprotect:
    case SYS_mremap:
    case SYS_munmap:
    case SYS_rt_tgsigqueueinfo:
        return memory;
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

static void place_write(char place[PLACE_BYTES], const char *file, int line)
{
    char *end = stpcpy(stpcpy(place, file), ":");
    for (int rest = line; rest; rest /= 10)
        end++;
    *end = '\0';
    for (int rest = line; rest; rest /= 10)
        *--end = (char)('0' + rest % 10);
}

static bool place_is_listed(const char *place, const char *list)
{
    const char *found = strstr(list, place);
    return found && strcspn(found, " ") == strlen(place);
}

static void place_trace(const char *path, char *place, uint64_t key)
{
    static uint64_t seen[PLACE_SLOTS];
    if (__atomic_exchange_n(&seen[scramble(key) % PLACE_SLOTS], key, __ATOMIC_RELAXED) == key)
        return;
    long fd = cpu_syscall(SYS_open, (long)path, O_WRONLY | O_APPEND | O_CREAT, 0600, 0, 0, 0);
    struct iovec parts[] = {{place, strlen(place)}, {"\n", 1}};
    cpu_syscall(SYS_writev, fd, (long)parts, GENC_COUNT(parts), 0, 0, 0);
    cpu_syscall(SYS_close, fd, 0, 0, 0, 0, 0);
}

/* The error that this call is to fail with, or 0. */
static int fault_choose(const char *file, int line, const int *errors)
{
    char place[PLACE_BYTES];
    place_write(place, file, line);
    const char *trace = getenv("FAULT_TRACE");
    if (trace)
        place_trace(trace, place, (uintptr_t)file << 16 | (uint64_t)line);

    const char *wanted = getenv("FAULT_PLACE");
    if (!wanted || (strcmp(wanted, "all") != 0 && !place_is_listed(place, wanted)))
        return 0;
    static uint64_t draws;
    uint64_t draw = scramble(setting("FAULT_SEED", 0) << 32 | GENC_ADD(draws, 1));
    return draw / MAX_ERRORS % setting("FAULT_PERIOD", 1) ? 0 : errors[draw % MAX_ERRORS];
}

long fault_call(const char *file, int line, long number, long a, long b, long c, long d, long e,
                long f)
{
    const int *errors = errors_of(number, b);
    int error = errors[0] ? fault_choose(file, line, errors) : 0;
    return error ? -error : (sys_call_unless_vetoed)(number, a, b, c, d, e, f);
}
