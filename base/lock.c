#include "base/lock.h"

#include "base/sys.h"

#include <linux/futex.h>

/* Most critical sections end sooner than a sleep and a wake-up would. */
enum { SPINS = 100 };

void lock_wait(struct lock *lock)
{
    for (int spin = 0; spin < SPINS; spin++) {
        if (!lock_is_held(lock) && lock_try(lock))
            return;
        cpu_relax();
    }
    while (__atomic_exchange_n(&lock->state, LOCK_CONTENDED, __ATOMIC_ACQUIRE) != LOCK_FREE)
        sys_call(SYS_futex, &lock->state, FUTEX_WAIT_PRIVATE, LOCK_CONTENDED);
}

void lock_wake(struct lock *lock)
{
    sys_call(SYS_futex, &lock->state, FUTEX_WAKE_PRIVATE, 1);
}
