#include "gc/collect/state/collector_lock.h"

#include "base/check.h"
#include "base/lock.h"
#include "base/section.h"

static struct lock lock;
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

void collect_unlock(void)
{
    GENC_ASSERT(lock_depth > 0);
    if (lock_depth == 1)
        lock_release(&lock);
    lock_depth--;
    section_leave();
}
