#include "scan/copy/copy_obstacle.h"

#include "base/sys.h"
#include "base/text.h"
#include "base/valgrind.h"
#include "scan/os/cgroup.h"
#include "scan/os/descriptor.h"
#include "scan/os/seccomp.h"
#include "scan/roots/survey.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

/* The copy and its markers must not take the place of a thread or process of the program's. */
enum { SPARE_TASKS = 64 };

enum { STRICT_OVERCOMMIT = 2 };

static bool names_container, names_cluster, is_service;
static struct byte_array status, text;
static struct range withheld; /* spans all that was ever kept from forks */

void copy_obstacle_init(char *const *environment)
{
    for (; environment && *environment; environment++) {
        names_container |= text_after(*environment, "container=") != NULL;
        names_cluster |= text_after(*environment, "KUBERNETES_SERVICE_HOST=") != NULL;
        is_service |= text_after(*environment, "INVOCATION_ID=") != NULL;
    }
}

static bool replace(uintptr_t *word, uintptr_t *from, uintptr_t to)
{
    return __atomic_compare_exchange_n(word, from, to, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

void copy_obstacle_note_withheld(struct range range)
{
    uintptr_t start = GENC_LOAD(withheld.start), end = GENC_LOAD(withheld.end);
    while ((!start || range.start < start) && !replace(&withheld.start, &start, range.start)) {
    }
    while (range.end > end && !replace(&withheld.end, &end, range.end)) {
    }
}

/* 0 if there is none. */
static uint64_t number_at(const char *digits)
{
    return digits ? text_scan_number(&digits, 10) : 0;
}

static uint64_t own_number(const char *label)
{
    return number_at(text_field(status.items, label));
}

/* Empty if the file cannot be read. */
static const char *contents(const char *path)
{
    return descriptor_read(path, &text) > 0 ? text.items : "";
}

static bool exists(const char *path)
{
    struct stat file;
    return sys_call(SYS_newfstatat, AT_FDCWD, path, &file, 0) == 0;
}

static bool has_same_filters(uint64_t process)
{
    char path[32];
    text_format(path, sizeof path, "/proc/%lu/status", process);
    const char *other = contents(path);
    return number_at(text_field(other, "Seccomp:")) == SECCOMP_MODE_FILTER &&
           number_at(text_field(other, "Seccomp_filters:")) == own_number("Seccomp_filters:");
}

/* Such a runtime's one filter returns errors, and does not kill. Docker and Kubernetes may have set
 * none, and then a filter is someone else's. */
static bool is_runtimes_filter(void)
{
    return own_number("Seccomp_filters:") <= 1 &&
           (names_container || ((names_cluster || exists("/.dockerenv")) && has_same_filters(1)));
}

/* An inherited filter can be neither read nor tried, so this takes evidence. A parent under the
 * same filters has forked under them. systemd's go by the call's name, so they allow a process if
 * they allow a thread. */
static bool inherited_filter_spares_clone(void)
{
    uint64_t parent = own_number("PPid:");
    return has_same_filters(parent) || is_runtimes_filter() ||
           (is_service && parent == 1 && own_number("Threads:") > 1);
}

static bool filters_allow(void)
{
    static const long calls[] = {SYS_clone, SYS_wait4, SYS_kill, SYS_futex, SYS_exit};
    for (size_t i = 0; i < GENC_COUNT(calls); i++)
        if (!seccomp_grants(calls[i], (const long[6]){0}))
            return false;
    return seccomp_allows(SYS_wait4, 0) || inherited_filter_spares_clone();
}

/* After unshare or setns, the copy could be the first process of a namespace, and end it. */
static bool children_share_namespace(void)
{
    static const char *const paths[] = {"/proc/thread-self/ns/pid",
                                        "/proc/thread-self/ns/pid_for_children"};
    char names[2][32] = {0};
    for (size_t i = 0; i < GENC_COUNT(paths); i++)
        sys_call(SYS_readlink, paths[i], names[i], sizeof names[i] - 1);
    return names[0][0] && strcmp(names[0], names[1]) == 0;
}

/* The user's tasks cannot be counted quickly, so all of the machine's stand for them. */
static bool has_spare_tasks(void)
{
    struct rlimit limit = {0};
    sys_call(SYS_prlimit64, 0, RLIMIT_NPROC, NULL, &limit);
    const char *slash = strchr(contents("/proc/loadavg"), '/');
    if (limit.rlim_cur != RLIM_INFINITY &&
        (!slash || number_at(slash + 1) + SPARE_TASKS > limit.rlim_cur))
        return false;
    struct cgroup cgroup;
    for (size_t level = cgroup_find(&cgroup, "/proc/thread-self", "pids"); level;
         level = cgroup_parent(&cgroup, level)) {
        uint64_t most = number_at(cgroup_read(&cgroup, level, "pids.max"));
        if (most && number_at(cgroup_read(&cgroup, level, "pids.current")) + SPARE_TASKS > most)
            return false;
    }
    return true;
}

/* At worst the program writes every page while the copy lives. Under strict overcommit, the copy is
 * charged for even the untouched ones. */
static bool has_spare_memory(size_t headroom_bytes)
{
    size_t bytes = (own_number("RssAnon:") + own_number("VmSwap:")) * KIB;
    return bytes <= headroom_bytes &&
           bytes <= number_at(text_field(contents("/proc/meminfo"), "MemAvailable:")) * KIB &&
           number_at(contents("/proc/sys/vm/overcommit_memory")) != STRICT_OVERCOMMIT;
}

const char *copy_obstacle(size_t headroom_bytes)
{
    if (descriptor_read("/proc/thread-self/status", &status) <= 0)
        return "the process's status cannot be read";
    if (valgrind_is_running() || own_number("TracerPid:"))
        return "the process is being traced";
    /* The kernel writes there for rseq, so the copy would dump core before it could forbid that. */
    if (range_holds(withheld, (uintptr_t)pthread_self()))
        return "the thread's own data may be kept from forks";
    if (!filters_allow())
        return "a seccomp filter may forbid it";
    /* A fork waits for the reader of a userfaultfd, who is stopped. Older kernels may leave a
     * pinned page to the copy, and give the program another. */
    const char *pins = survey_pins();
    if (pins || survey_take()->userfault)
        return pins ? pins : "the program uses userfaultfd";
    if (!descriptor_table_may_be_copied())
        return "closing a copy of a descriptor would flush its file";
    if (!children_share_namespace())
        return "children start in another namespace";
    if (!has_spare_tasks())
        return "the limit on processes is near";
    return has_spare_memory(headroom_bytes) ? NULL : "memory is short";
}
