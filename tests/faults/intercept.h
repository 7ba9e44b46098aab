/* Included ahead of every source of the faulty library. Sends each sys_call, with the place that
 * it was written, through calls.c. */
#pragma once

#include "base/sys.h"

long fault_call(const char *file, int line, long number, long a, long b, long c, long d, long e,
                long f);

/* calls.c reaches the real function by putting its name in parentheses. */
#define sys_call_unless_vetoed(...) fault_call(__FILE__, __LINE__, __VA_ARGS__)
