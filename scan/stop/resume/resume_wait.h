/* Finishing a call that waits for an event, a signal or a time. */
#pragma once

#include "scan/stop/resume/call.h"

enum wait_plan {
    WAIT_LEAVE,  /* unknown, or not cut short */
    WAIT_REWIND, /* it can run again as it is */
    WAIT_FINISH,
};

enum wait_plan wait_plan(const struct call *call);
bool wait_is_timed(const struct call *call);

/* Every signal is blocked. Returns the call's result. */
long wait_finish(const struct resumption *resumption);

/* Makes a wait, with its time-out counted from `start_ns`, until something other than a stop ends
 * it. Every signal is blocked. Leaves the result in `attempt`. */
void wait_repeat(struct attempt *attempt, uint64_t start_ns);

/* Before recvmmsg is called again: stores what is left now of its own time-out, if it has one. */
void wait_update_batch_timeout(const struct resumption *resumption);
