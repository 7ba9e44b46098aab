#include "base/sys.h"

#include <time.h>

bool (*sys_veto)(long number, const long arguments[6]);

uint64_t sys_now_ns(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}
