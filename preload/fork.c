#include "preload/fork.h"

#include "base/lock.h"
#include "gc/collect/collect.h"
#include "gc/heap/arena.h"
#include "gc/observe/record/calltree.h"
#include "gc/observe/triggers.h"
#include "gc/trim.h"
#include "scan/modules/symbol.h"
#include "scan/os/held_fd.h"
#include "scan/roots/passed.h"
#include "scan/stop/world.h"

#include <errno.h>
#include <sys/single_threaded.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): glibc's names */
typedef void fork_handler(void);
int __register_atfork(fork_handler *prepare, fork_handler *parent, fork_handler *child,
                      void *module);
void _IO_list_lock(void);
void _IO_list_unlock(void);
void _IO_list_resetlock(void);
/* NOLINTEND(bugprone-reserved-identifier) */

static __typeof__(__register_atfork) *libc_register;

static GENC_THREAD_LOCAL bool holds_locks, holds_passed;
static GENC_THREAD_LOCAL signal_mask program_mask;

/* Like glibc, a lone thread takes no lock, so that it may fork in a handler that interrupted
 * malloc. fork locks the list of streams after these handlers, but a thread that holds that lock
 * may be waiting for the heap, so it is taken first. */
static void prepare(void)
{
    holds_locks = !__libc_single_threaded;
    if (!holds_locks)
        return;
    _IO_list_lock();
    program_mask = world_defer_signals(); /* A handler might jump out, and leave all this locked. */
    collect_lock();
    lock_acquire(&calltree.lock);
    arena_lock_heap();
    /* No cycle can want this lock now, and a filter may answer the fork with SIGSYS. */
    signal_mask deferred = 0;
    holds_passed = passed_lock(&deferred);
    if (holds_passed)
        signals_set_mask(deferred, NULL);
}

static void unlock(void (*unlock_streams)(void))
{
    if (!holds_locks)
        return;
    if (holds_passed)
        passed_unlock(program_mask | WORLD_DEFERRABLE);
    arena_unlock_heap();
    lock_release(&calltree.lock);
    collect_unlock();
    unlock_streams();
    signals_set_mask(program_mask, NULL);
}

static void in_parent(void)
{
    unlock(_IO_list_unlock);
}

/* An open cycle goes on in the child, where every page counts as written. */
static void in_child(void)
{
    world_init();
    held_fd_drop_all();
    collect_lock_after_fork();
    collect_start_clock();
    client_after_fork();
    triggers_after_fork();
    trim_init();
    unlock(_IO_list_resetlock);
}

/* Not by pthread_once: ThreadSanitizer gets here before its own version of that can work. */
void fork_init(void)
{
    static struct lock lock;
    if (__atomic_load_n(&libc_register, __ATOMIC_ACQUIRE))
        return;
    lock_acquire(&lock);
    __typeof__(libc_register) found = (__typeof__(found))symbol_in_libc("__register_atfork");
    if (found && !libc_register) {
        found(prepare, in_parent, in_child, NULL);
        __atomic_store_n(&libc_register, found, __ATOMIC_RELEASE);
    }
    lock_release(&lock);
}

/* genc's handlers must be the first registered, so that the heap is locked last: another library's
 * handler may wait for a thread that is in malloc. */
GENC_EXPORT int __register_atfork(fork_handler *prepare_handler, fork_handler *parent_handler,
                                  fork_handler *child_handler, void *module)
{
    fork_init();
    return libc_register ? libc_register(prepare_handler, parent_handler, child_handler, module)
                         : ENOMEM;
}
