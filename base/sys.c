#include "base/sys.h"

bool (*sys_veto)(long number, const long arguments[6]);
int (*sys_read_clock)(clockid_t clock, struct timespec *now) = clock_gettime;

uint64_t sys_now_ns(void)
{
    return sys_clock_ns(CLOCK_MONOTONIC);
}

void sys_nap(uint64_t ns)
{
    sys_call(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &(struct timespec){.tv_nsec = (long)ns});
}
