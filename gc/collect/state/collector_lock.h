/* The collector's lock, which is recursive. No step of a cycle runs while another thread has it. */
#pragma once

#include <stdbool.h>

void collect_lock(void);
void collect_unlock(void);

/* For a signal handler: fails if any thread, this one included, holds the lock. */
bool collect_try_lock(void);

bool collect_is_locked_here(void);
bool collect_is_locked_anywhere(void);
