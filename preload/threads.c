/* Calls that change how a thread can be stopped. Threads themselves need no registering. */
#include "preload/next.h"
#include "scan/descriptor.h"
#include "scan/world.h"

#include <pthread.h>
#include <sys/single_threaded.h>
#include <threads.h>

/* Returns whether this is the first thread, for which glibc replaces genc's signal handler. */
static bool before_thread(void)
{
    if (__libc_single_threaded)
        descriptor_prepare();
    return __libc_single_threaded;
}

static int after_thread(bool was_first, int result)
{
    if (was_first)
        world_listen();
    return result;
}

GENC_EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                               void *(*body)(void *), void *argument)
{
    bool first = before_thread();
    return after_thread(first, NEXT(pthread_create)(thread, attributes, body, argument));
}

GENC_EXPORT int thrd_create(thrd_t *thread, thrd_start_t body, void *argument)
{
    bool first = before_thread();
    return after_thread(first, NEXT(thrd_create)(thread, body, argument));
}

GENC_EXPORT int sigaltstack(const stack_t *wanted, stack_t *old)
{
    if (wanted && !(wanted->ss_flags & SS_DISABLE))
        world_note_alternate_stack(wanted->ss_size);
    return NEXT(sigaltstack)(wanted, old);
}
