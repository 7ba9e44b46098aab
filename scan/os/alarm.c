#include "scan/os/alarm.h"

#include "base/sys.h"

#include <time.h>

bool alarm_set(struct alarm *alarm, uint64_t delay_ns)
{
    long pid = sys_call(SYS_getpid);
    struct sigevent event = {
        .sigev_notify = SIGEV_SIGNAL, .sigev_signo = alarm->signal, .sigev_value.sival_ptr = alarm};
    if (alarm->owner != pid &&
        sys_call(SYS_timer_create, CLOCK_MONOTONIC, &event, &alarm->timer) < 0)
        return false;
    alarm->owner = pid;
    struct itimerspec when = {
        .it_value = {(time_t)(delay_ns / NS_PER_S), (long)(delay_ns % NS_PER_S)}};
    return sys_call(SYS_timer_settime, alarm->timer, 0, &when, NULL) == 0;
}
