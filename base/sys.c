#include "base/sys.h"

#include <time.h>

bool (*sys_veto)(long number, const long arguments[6]);

uint64_t sys_now_ns(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

void sys_nap(uint64_t ns)
{
    sys_call(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &(struct timespec){.tv_nsec = (long)ns});
}
