/* Finishing a call that moves data or makes a connection. A signal ends one with a short count if
 * it has made progress, and with EINTR if it has not and its socket has a time-out. */
#pragma once

#include "scan/stop/resume/call.h"

bool transfer_is_one(long number);

/* Whether this is a read from a terminal with a time-out, which the kernel would start anew. */
bool transfer_restart_loses_time(const struct call *call);

/* Takes back the error that an interrupted recvmmsg leaves in its socket, before another thread
 * meets it. Returns whether a real error had ended the call. */
bool transfer_clear_interruption(const struct call *call);

/* Every signal is blocked. Returns the call's result, which is unchanged if it ended by itself. */
long transfer_finish(const struct resumption *resumption);
