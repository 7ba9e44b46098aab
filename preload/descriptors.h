/* The calls with which programs look for open descriptors, or close them all. They pass over those
 * that genc holds. */
#pragma once

#include <stdbool.h>

/* For close_range through libc's `syscall`. If the log is in the range, closes the rest, stores
 * what `syscall` would return, and returns true. */
bool descriptors_close_range(const long arguments[6], long *result);
