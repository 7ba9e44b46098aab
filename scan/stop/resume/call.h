/* A system call that a signal cut short, as a signal frame shows it. Each CPU implements this in
 * its own folder. The kernel either rewinds such a call, so that it runs again, or ends it. */
#pragma once

#include "base/range.h"
#include "scan/os/signals.h"
#include "scan/stop/resume/call_number.h"

#include <ucontext.h>

enum { CALL_ARGUMENTS = 6 };

struct call {
    long number;
    long arguments[CALL_ARGUMENTS];
    long result;
};

/* A call on its way to being finished. */
struct resumption {
    struct call call;
    uint64_t start_ns, cut_ns; /* equal when the start is unknown */
    uint64_t overwritten;      /* as in struct resume_hint, or 0 */
    signal_mask program_mask;
    long (*finish)(const struct resumption *resumption);
};

enum call_state { CALL_NONE, CALL_REWOUND, CALL_ENDED };

/* For genc's own signal. A call that has ended may have done so by itself, and its number is left
 * for call_number_find. */
enum call_state call_inspect(ucontext_t *context, struct call *call);

uintptr_t call_address(const ucontext_t *context);
uintptr_t call_stack_pointer(const ucontext_t *context);

/* What a function whose canonical frame address is `frame` would return to now. */
const void *call_return_address(const void *frame);

/* Both let the call run again, unless a watched handler runs first, which ends it with EINTR.
 * A call that the kernel rewound outlasts a handler with SA_RESTART. */
void call_guard_rewound(ucontext_t *context);
void call_rewind(ucontext_t *context, long number);

/* Ends a rewound call with EINTR. */
void call_end_rewound(ucontext_t *context);

/* Gives an ended call its final result: call_inspect sees no call there any more. */
void call_settle(ucontext_t *context, long result);

/* Makes the thread, once the handler has returned, run its `finish` on its own stack and go on with
 * the result. `resumption` may lie in the handler's frame, so the caller blocks every signal in
 * `context`, and its `finish` gets a copy. Stack is spared `in_libc`, where no wide vector register
 * is live across a system call. */
void call_divert(ucontext_t *context, const struct resumption *resumption, bool in_libc);

struct attempt {
    struct call call;
    const signal_mask *mask; /* for the call's duration; NULL if it takes one as an argument */
    bool stopped;            /* genc's signal came as the call returned */
    bool handled;            /* a watched handler ran; if before the call, the result is EINTR */
    bool never_restarts;     /* that handler lacks SA_RESTART */
};

/* Makes the call. Every signal is blocked before and after. */
void call_attempt(struct attempt *attempt);

/* What a handler does to the call that it interrupts. Cancellation's has SA_RESTART, but an attempt
 * lies outside the code in which glibc acts on it, and so must give way. */
enum call_handler { CALL_INTERRUPTING, CALL_RESTARTING, CALL_CANCELLING };

/* A handler is watched when it returns to one of these restorers, or calls call_note_handler. */
void call_return_interrupting(void);
void call_return_restarting(void);
void call_return_cancelling(void);
void call_note_handler(ucontext_t *context, enum call_handler handler);
