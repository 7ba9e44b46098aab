/* genc finds every thread and its stack itself, so registering is only remembered. What a thread is
 * given and what it returns must be kept alive, since glibc holds them where no cycle looks. */
#include "libgc/blocks.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

EXPORT char *GC_stackbottom;

static PER_THREAD enum { UNKNOWN, REGISTERED, UNREGISTERED } state;
static PER_THREAD void *stack_bottom;

/* Of threads that have ended and are still to be joined. Under genc_lock. */
static struct result {
    pthread_t thread;
    void *value;
    struct result *next;
} * results;

struct start {
    void *(*body)(void *);
    void *argument;
};

static void forget_result(pthread_t thread)
{
    genc_lock();
    struct result **link = &results;
    while (*link && !pthread_equal((*link)->thread, thread))
        link = &(*link)->next;
    if (*link)
        *link = (*link)->next;
    genc_unlock();
}

/* A detached thread's stays until glibc reuses its id. */
static void *keep_result(void *value)
{
    forget_result(pthread_self());
    struct result *result = genc_base(value) ? genc_malloc(sizeof *result) : NULL;
    if (result) {
        genc_lock();
        *result = (struct result){pthread_self(), value, results};
        results = result;
        genc_unlock();
    }
    return value;
}

static void *run_thread(void *data)
{
    struct start start = *(struct start *)data;
    GC_free(data);
    state = REGISTERED;
    return keep_result(start.body(start.argument));
}

EXPORT int GC_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                             void *(*body)(void *), void *argument)
{
    struct start *start = GC_malloc_uncollectable(sizeof *start);
    if (!start)
        return EAGAIN;
    *start = (struct start){body, argument};
    int error = pthread_create(thread, attributes, run_thread, start);
    if (error)
        GC_free(start);
    return error;
}

EXPORT __attribute__((noreturn)) void GC_pthread_exit(void *value)
{
    pthread_exit(keep_result(value));
}

/* Once the thread is joined another may get its id, so only its own result is forgotten. */
EXPORT int GC_pthread_join(pthread_t thread, void **place)
{
    void *value;
    int error = pthread_join(thread, &value);
    if (error)
        return error;
    if (place)
        *place = value;
    genc_lock();
    for (const struct result *result = results; result; result = result->next)
        if (pthread_equal(result->thread, thread) && result->value == value)
            forget_result(thread);
    genc_unlock();
    return 0;
}

EXPORT int GC_pthread_detach(pthread_t thread)
{
    forget_result(thread);
    return pthread_detach(thread);
}

EXPORT int GC_pthread_cancel(pthread_t thread)
{
    return pthread_cancel(thread);
}

EXPORT int GC_pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    return pthread_sigmask(how, set, old);
}

EXPORT void *GC_dlopen(const char *path, int mode)
{
    return dlopen(path, mode);
}

EXPORT int GC_thread_is_registered(void)
{
    return state == REGISTERED || (state == UNKNOWN && gettid() == getpid());
}

EXPORT int GC_register_my_thread(const struct GC_stack_base *base)
{
    if (GC_thread_is_registered())
        return GC_DUPLICATE;
    state = REGISTERED;
    stack_bottom = base->mem_base;
    return GC_SUCCESS;
}

EXPORT int GC_unregister_my_thread(void)
{
    state = UNREGISTERED;
    return GC_SUCCESS;
}

EXPORT int GC_get_stack_base(struct GC_stack_base *base)
{
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return GC_UNIMPLEMENTED;
    size_t size;
    pthread_attr_getstack(&attributes, &base->mem_base, &size);
    pthread_attr_destroy(&attributes);
    base->mem_base = (char *)base->mem_base + size;
    return GC_SUCCESS;
}

/* A runtime with coroutines reads this to learn where the first one's stack ends. */
__attribute__((constructor)) static void find_first_stack(void)
{
    extern void *__libc_stack_end; /* NOLINT(bugprone-reserved-identifier): glibc's name */
    if (!GC_stackbottom)
        GC_stackbottom = __libc_stack_end;
}

EXPORT void *GC_get_my_stackbottom(struct GC_stack_base *base)
{
    base->mem_base = stack_bottom;
    if (!stack_bottom && GC_get_stack_base(base) != GC_SUCCESS)
        base->mem_base = GC_stackbottom;
    return &stack_bottom;
}

/* Cycles scan whichever stack a thread is on, and its own as well. */
EXPORT void GC_set_stackbottom(void *thread, const struct GC_stack_base *base)
{
    *(thread ? (void **)thread : &stack_bottom) = base->mem_base;
}

EXPORT void *GC_call_with_stack_base(void *(*function)(struct GC_stack_base *, void *), void *data)
{
    struct GC_stack_base base = {&base};
    void *result = function(&base, data);
    genc_keep_alive(&base);
    return result;
}

EXPORT void *GC_do_blocking(GC_fn_type function, void *data)
{
    return function(data);
}

EXPORT void *GC_call_with_gc_active(GC_fn_type function, void *data)
{
    return function(data);
}

/* genc sends neither, but programs leave them unblocked, and so expect real numbers. */
static int suspend_signal = SIGPWR, restart_signal = SIGXCPU;
ACCESSORS(int, suspend_signal, suspend_signal)
ACCESSORS(int, thr_restart_signal, restart_signal)
