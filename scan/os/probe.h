/* Loads that may fault. Between probe_arm and probe_disarm, which need world_enter and no thread
 * of the program running, a fault in one of them makes it return false. Threads cloned meanwhile
 * may use them too. Protection keys do not apply. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

bool probe_arm(void);
void probe_disarm(void);

bool probe_readable(uintptr_t address);
bool probe_copy(void *to, uintptr_t from, size_t bytes);
