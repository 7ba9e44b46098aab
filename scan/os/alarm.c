#include "scan/os/alarm.h"

#include "base/own.h"
#include "base/range.h"
#include "base/sys.h"

#include <errno.h>
#include <sys/mman.h>
#include <time.h>

/* A descendant may get this process's id, and the program's timer there the id of this one's. So
 * each process also takes a number, in a page that any fork wipes. 0 if there is no such page. */
static uint64_t name_process(void)
{
    static uint32_t *page, last_number;
    uint32_t *number = __atomic_load_n(&page, __ATOMIC_ACQUIRE);
    if (!number) {
        uint32_t *made = own_map(PAGE_BYTES);
        if (!made)
            return 0;
        sys_call(SYS_madvise, made, PAGE_BYTES, MADV_WIPEONFORK);
        if (__atomic_compare_exchange_n(&page, &number, made, false, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE))
            number = made;
        else
            own_unmap(made, PAGE_BYTES);
    }
    __atomic_compare_exchange_n(number, &(uint32_t){0}, GENC_ADD(last_number, 1), false,
                                __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return (uint64_t)GENC_LOAD(*number) << 32 | (uint32_t)sys_call(SYS_getpid);
}

static long set_time(const struct alarm *alarm, uint64_t delay_ns)
{
    struct itimerspec when = {
        .it_value = {(time_t)(delay_ns / NS_PER_S), (long)(delay_ns % NS_PER_S)}};
    return sys_call(SYS_timer_settime, alarm->timer, 0, &when, NULL);
}

/* A program may delete the timer, by passing a variable that it never set. */
bool alarm_set(struct alarm *alarm, uint64_t delay_ns)
{
    uint64_t process = name_process();
    if (!process)
        return false;
    long result = alarm->owner == process ? set_time(alarm, delay_ns) : -EINVAL;
    if (result != -EINVAL)
        return result == 0;
    struct sigevent event = {
        .sigev_notify = SIGEV_SIGNAL, .sigev_signo = alarm->signal, .sigev_value.sival_ptr = alarm};
    if (sys_call(SYS_timer_create, CLOCK_MONOTONIC, &event, &alarm->timer) < 0)
        return false;
    alarm->owner = process;
    return set_time(alarm, delay_ns) == 0;
}
