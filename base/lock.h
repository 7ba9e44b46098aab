/* A futex mutex that needs no set-up: zero is unlocked. It is not recursive. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>

enum { LOCK_FREE, LOCK_HELD, LOCK_CONTENDED };

struct lock {
    uint32_t state;
};

void lock_wait(struct lock *lock);
void lock_wake(struct lock *lock);

static inline bool lock_try(struct lock *lock)
{
    uint32_t expected = LOCK_FREE;
    return __atomic_compare_exchange_n(&lock->state, &expected, LOCK_HELD, false, __ATOMIC_ACQUIRE,
                                       __ATOMIC_RELAXED);
}

static inline void lock_acquire(struct lock *lock)
{
    if (GENC_UNLIKELY(!lock_try(lock)))
        lock_wait(lock);
}

/* Fails if a waiter would have to be woken. */
static inline bool lock_try_release(struct lock *lock)
{
    uint32_t expected = LOCK_HELD;
    return __atomic_compare_exchange_n(&lock->state, &expected, LOCK_FREE, false, __ATOMIC_RELEASE,
                                       __ATOMIC_RELAXED);
}

static inline void lock_release(struct lock *lock)
{
    if (__atomic_exchange_n(&lock->state, LOCK_FREE, __ATOMIC_RELEASE) == LOCK_CONTENDED)
        lock_wake(lock);
}

static inline bool lock_is_held(const struct lock *lock)
{
    return GENC_LOAD(lock->state) != LOCK_FREE;
}
