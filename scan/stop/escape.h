/* Leaving a signal handler for good when it has interrupted a section (base/section.h).
 *
 * The handler's frames are about to die anyway. So the interrupted code goes on from its signal
 * frame, with the program's signals blocked, and the jump is made when it leaves the section. To
 * the program, that is a signal that came a moment later. In any doubt the jump is made at once. */
#pragma once

#include "base/section.h"

#include <setjmp.h>
#include <stdbool.h>
#include <ucontext.h>

/* Where a jump lands. */
struct landing {
    uintptr_t pc, sp;
};

/* Like longjmp. A function with one parameter leaves the other's register unread. */
typedef int escape_function(void *argument, int value);

struct escape {
    escape_function *function;
    void *argument;
    int value;
    struct landing landing;
};

/* The stack pointer in this thread's last call to setjmp, negated as a section's place is. */
GENC_SHARED GENC_THREAD_LOCAL uintptr_t escape_last_setjmp;

GENC_INLINE bool escape_needs_care(void)
{
    return GENC_UNLIKELY(sections_here.depth);
}

/* Returns only if the caller is to jump now. */
void escape_postpone(const struct escape *escape);

/* The rest is implemented by each CPU in its own folder. */

struct landing escape_landing_of_buffer(const jmp_buf buffer);
struct landing escape_landing_of_context(const ucontext_t *context);

/* False if the interrupted code would only fault again, or the frames between cannot be dropped. */
bool escape_can_resume(const ucontext_t *context);

/* Returns from the handler that has this context, and from any that run on top of it. Like a jump,
 * it keeps the floating-point modes that are now in force. */
__attribute__((noreturn)) void escape_resume(ucontext_t *context);
