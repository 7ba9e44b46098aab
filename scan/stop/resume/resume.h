/* Finishing the system call that a stop cut short, so that the program sees no EINTR, short count
 * or longer wait unless its own signal came too. docs/stopping.md has the design. */
#pragma once

#include "scan/stop/resume/call.h"

/* What a signal frame cannot tell. A wrapped libc function leaves one in its frame. */
struct resume_hint {
    long number;
    uint64_t start_ns; /* on the monotonic clock; for a transfer, on the coarse one */
    /* An argument that the kernel overwrites, or 0: the time-out, in nanoseconds, of recvmmsg or of
     * a sleep that stores the rest in its place; or the room that recvmsg has for control data. */
    uint64_t overwritten;
    const void *function; /* what the wrapper called */
    /* The wrapper's. If they no longer agree, a longjmp left the hint behind. */
    const void *frame, *return_address;
};

/* The innermost wrapper's. */
GENC_SHARED GENC_THREAD_LOCAL const struct resume_hint *resume_hint;

/* Whether the call's time-out counts from a start that only a hint can give. */
bool resume_needs_start(const struct call *call);

/* The first thing that genc's handler does for a stop. */
void resume_before_stop(ucontext_t *context);

/* The last thing that genc's handler does; `resumption` lies in the signal frame.
 * `cut_ns` is when the handler began. */
void resume_after_signal(ucontext_t *context, uint64_t cut_ns, struct resumption *resumption);

/* Watches the program's handler for this signal (see scan/stop/resume/call.h), if it has one. */
void resume_watch(int number);

/* Before any thread resumes. Watches every handler, however it was installed. */
void resume_prepare(void);
