#include "scan/copy/detach.h"

#include "base/sys.h"
#include "base/text.h"
#include "base/window.h"
#include "format/request.h"
#include "scan/modules/modules.h"
#include "scan/os/descriptor.h"
#include "scan/os/held_fd.h"
#include "scan/os/mappings.h"
#include "scan/os/signals.h"
#include "scan/roots/memory.h"

#include <sched.h>
#include <sys/prctl.h>

static pid_t parent_id;

static bool has_parent(void)
{
    return sys_call(SYS_getppid) == parent_id;
}

/* The kernel sends the signal also when only the thread that made the copy ends. */
static void on_parent_ended(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)info;
    (void)context;
    if (!has_parent())
        sys_call(SYS_exit_group, 1);
}

static bool die_with_parent(void)
{
    const struct signal_action action = {.handler = on_parent_ended,
                                         .flags = SA_SIGINFO | SA_RESTART | SIGNALS_HAS_RESTORER,
                                         .restorer = signals_return};
    signal_mask wanted = SIGNALS_ONE(WORLD_SIGNAL) | SIGNALS_ONE(SIGSEGV) | SIGNALS_ONE(SIGBUS);
    return signals_action(WORLD_SIGNAL, &action, NULL) && signals_set_mask(~wanted, NULL) &&
           sys_call(SYS_prctl, PR_SET_PDEATHSIG, WORLD_SIGNAL) == 0 && has_parent();
}

/* Old kernels lack close_range, and filters may kill for it. */
static bool close_descriptors(void)
{
    static struct byte_array text;
    held_fd_drop_all();
    sys_call(SYS_close, 0); /* The table may be full. */
    const char *size = descriptor_read("/proc/thread-self/status", &text) > 0
                           ? text_field(text.items, "FDSize:")
                           : NULL;
    for (uint64_t number = size ? text_scan_number(&size, 10) : 0; number-- > 0;)
        if (sys_call(SYS_close, number) == -EPERM)
            return false;
    return size;
}

/* A mapping keeps its file open, with any lock on it. */
static bool unmap_files(void)
{
    size_t count = 0;
    for (const struct mapping *mapping = mappings_all(&count); count--; mapping++) {
        struct range range = mapping->range;
        bool is_held =
            mapping->shared || (mapping->inode && !range_bytes(modules_extent(range.start)));
        if (is_held && sys_call(SYS_munmap, range.start, range_bytes(range)) < 0)
            return false;
    }
    return true;
}

bool detach_from_program(pid_t parent)
{
    parent_id = parent;
    /* A child that is stopped along with its group raises SIGCHLD. */
    if (sys_call(SYS_setpgid, 0, 0) < 0 || !die_with_parent() || !close_descriptors())
        return false;
    /* A process that cannot dump core cannot open its page map either. */
    memory_reopen();
    if (sys_call(SYS_prctl, PR_SET_DUMPABLE, 0) < 0 || !unmap_files())
        return false;
    sys_call(SYS_prctl, PR_SET_NAME, REQUEST_COPY_NAME);
    /* At a real-time priority, it would keep the program off its CPU. */
    long policy = sys_call(SYS_sched_getscheduler, 0);
    return policy != SCHED_FIFO && policy != SCHED_RR && sys_call(SYS_chdir, "/") == 0;
}

static void count_copied(struct range range, const struct mapping_usage *usage, void *bytes)
{
    if (!usage->is_wiped_by_fork)
        *(size_t *)bytes += range_bytes(range_overlap(range, window_heap_used()));
}

/* The list of mappings is still the parent's. A program can give MADV_DONTFORK or MADV_WIPEONFORK
 * without going through libc. */
bool detach_finish(void)
{
    size_t count = 0;
    size_t original_bytes = 0;
    size_t copied_bytes = 0;
    for (const struct mapping *mapping = mappings_all(&count); count--; mapping++)
        original_bytes += range_bytes(range_overlap(mapping->range, window_heap_used()));
    return mappings_read_usage(count_copied, &copied_bytes) && copied_bytes == original_bytes;
}
