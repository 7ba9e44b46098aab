#include "gc/collect/state/collector_lock.h"

#include "base/check.h"
#include "base/lock.h"
#include "base/section.h"
#include "base/sys.h"

#define RETURN_NS (20 * NS_PER_US)
enum { RETURN_NAPS = 2000 };

static struct lock lock;
static int returning_count;
static GENC_THREAD_LOCAL unsigned lock_depth;

void collect_lock(void)
{
    section_enter();
    if (lock_depth++ == 0)
        lock_acquire(&lock);
}

bool collect_try_lock(void)
{
    section_enter();
    if (lock_depth || !lock_try(&lock)) {
        section_leave();
        return false;
    }
    lock_depth++;
    return true;
}

bool collect_is_locked_here(void)
{
    return lock_depth > 0;
}

bool collect_is_locked_anywhere(void)
{
    return lock_is_held(&lock);
}

static inline void unlock(bool is_program_s)
{
    GENC_ASSERT(lock_depth > 0);
    if (lock_depth == 1 && !lock_try_release(&lock)) {
        __atomic_add_fetch(&returning_count, is_program_s, __ATOMIC_RELAXED);
        lock_release(&lock);
        __atomic_sub_fetch(&returning_count, is_program_s, __ATOMIC_RELAXED);
    }
    lock_depth--;
    section_leave();
}

void collect_unlock(void)
{
    unlock(false);
}

void collect_unlock_for_program(void)
{
    unlock(true);
}

void collect_await_program(void)
{
    GENC_ASSERT(collect_is_locked_here());
    /* The program may have suspended such a thread. */
    for (int naps = 0; naps < RETURN_NAPS && GENC_LOAD(returning_count) > 0; naps++)
        sys_nap(RETURN_NS);
}

void collect_lock_after_fork(void)
{
    returning_count = 0;
}
