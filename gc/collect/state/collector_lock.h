/* The collector's lock, which is recursive. No step of a cycle runs while another thread has it. */
#pragma once

#include <stdbool.h>

void collect_lock(void);
void collect_unlock(void);

/* Waking a waiter is slow, and often hands it the CPU, so a stop would tend to find the waker just
 * here. Programs finish what they did under the lock in their next few instructions, as Guile does
 * when it moves its stack. So a cycle first waits for such unlocks to return. */
void collect_unlock_for_program(void);
void collect_await_program(void);
void collect_lock_after_fork(void);

/* For a signal handler: fails if any thread, this one included, holds the lock. */
bool collect_try_lock(void);

bool collect_is_locked_here(void);
bool collect_is_locked_anywhere(void);
