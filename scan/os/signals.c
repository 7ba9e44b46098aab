#include "scan/os/signals.h"

enum { SHELL_SIGNAL_STATUS = 128 };

void signals_die(int number)
{
    if (!signals_action(number, &(struct signal_action){0}, NULL) ||
        sys_call(SYS_tgkill, sys_call(SYS_getpid), sys_call(SYS_gettid), number) < 0)
        cpu_syscall(SYS_exit_group, SHELL_SIGNAL_STATUS + number, 0, 0, 0, 0, 0);
    /* Returning could restore a mask that blocks it, as after ppoll. */
    signals_set_mask(SIGNALS_ALL & ~SIGNALS_ONE(number), NULL);
}
