#include "libgc/cycles.h"

#include "libgc/messages.h"
#include "libgc/root_sets.h"
#include "libgc/statistics.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CLEARED_STACK_BYTES = 2048 };

bool cycles_need_attention = true;
size_t cycles_unwanted_bytes;

static bool is_started;
static int is_automatic_off;
static GC_start_callback_proc on_start;
static GC_on_collection_event_proc on_event;
static PER_THREAD bool is_requesting;

static int never_stop(void)
{
    return 0;
}

static GC_stop_func stop_function = never_stop;

EXPORT int GC_dont_gc, GC_finalize_on_demand, GC_find_leak, GC_all_interior_pointers = 1;
EXPORT GC_finalizer_notifier_proc GC_finalizer_notifier;
EXPORT GC_on_heap_resize_proc GC_on_heap_resize;
ACCESSORS(int, finalize_on_demand, GC_finalize_on_demand)
ACCESSORS(int, disable_automatic_collection, is_automatic_off)
ACCESSORS(GC_finalizer_notifier_proc, finalizer_notifier, GC_finalizer_notifier)
ACCESSORS(GC_on_heap_resize_proc, on_heap_resize, GC_on_heap_resize)
ACCESSORS(GC_on_collection_event_proc, on_collection_event, on_event)
ACCESSORS(GC_start_callback_proc, start_callback, on_start)
ACCESSORS(GC_stop_func, stop_func, stop_function)

EXPORT void GC_set_all_interior_pointers(int value)
{
    GC_all_interior_pointers = value != 0;
    cycles_unwanted_bytes = !value;
}

EXPORT int GC_get_all_interior_pointers(void)
{
    return GC_all_interior_pointers;
}

EXPORT void GC_set_find_leak(int value)
{
    if (value)
        messages_stop(__func__, "finding leaks among collected blocks is not supported");
}

EXPORT int GC_get_find_leak(void)
{
    return 0;
}

static int may_collect(void)
{
    return !GC_dont_gc && (is_requesting || (!is_automatic_off && !stop_function()));
}

static void announce(GC_EventType first, GC_EventType last)
{
    for (GC_EventType event = first; on_event && event <= last; event++)
        on_event(event);
}

/* To the program every cycle is a full one, since any may clear links and queue finalizers. */
static void start_cycle(UNUSED int is_full)
{
    announce(GC_EVENT_START, GC_EVENT_START);
    if (on_start)
        on_start();
    statistics_note_cycle_start();
    announce(GC_EVENT_MARK_START, GC_EVENT_MARK_START);
}

static void end_cycle(void)
{
    static size_t heap_bytes;
    statistics_note_cycle_end();
    announce(GC_EVENT_MARK_END, GC_EVENT_END);
    if (GC_on_heap_resize && heap_bytes != GC_get_heap_size())
        GC_on_heap_resize(heap_bytes = GC_get_heap_size());
    if (genc_counter_get(GENC_FINALIZERS_PENDING))
        __atomic_store_n(&cycles_need_attention, true, __ATOMIC_RELEASE);
}

/* genc's own variable, if the user has set it, wins. */
static void set_option(const char *name, const char *value)
{
    if (value && !secure_getenv(name))
        genc_option_set(name, value);
}

/* 0 if it is not set, or is not a size. */
static size_t size_variable(const char *name)
{
    const char *text = secure_getenv(name);
    if (!text)
        return 0;
    static const char suffixes[] = "kKmMgG";
    char *end;
    size_t number = strtoul(text, &end, 10);
    const char *suffix = *end ? strchr(suffixes, *end++) : NULL;
    unsigned shift = suffix ? (unsigned)(suffix - suffixes) / 2 * 10 + 10 : 0;
    if (number && !*end && (suffix || end[-1] <= '9') && number <= SIZE_MAX / 2 >> shift)
        return number << shift;
    char message[128];
    snprintf(message, sizeof message, "GC Warning: ignoring %s, which is not a size\n", name);
    messages_warn(message, 0);
    return 0;
}

static size_t max_heap_bytes;

EXPORT void GC_set_max_heap_size(GC_word bytes)
{
    max_heap_bytes = bytes;
    genc_runtime_set_limit(bytes);
}

/* No cycle starts until the heap is this large. */
static bool expand_to(size_t bytes)
{
    if (bytes > PTRDIFF_MAX || (max_heap_bytes && bytes > max_heap_bytes))
        return false;
    statistics_set_least_heap(bytes);
    char text[24];
    snprintf(text, sizeof text, "%zu", bytes);
    set_option("GENC_MIN_HEAP", text);
    return true;
}

EXPORT int GC_expand_hp(size_t bytes)
{
    GC_init();
    return bytes <= PTRDIFF_MAX && expand_to(GC_get_heap_size() + bytes);
}

static void read_environment(void)
{
    size_t bytes = size_variable("GC_MAXIMUM_HEAP_SIZE");
    if (bytes)
        GC_set_max_heap_size(bytes);
    if ((bytes = size_variable("GC_INITIAL_HEAP_SIZE")))
        expand_to(bytes);
    set_option("GENC_MARKERS", secure_getenv("GC_MARKERS") ?: secure_getenv("GC_NPROCS"));
    if (secure_getenv("GC_PRINT_STATS") || secure_getenv("GC_PRINT_VERBOSE_STATS"))
        set_option("GENC_LOG", secure_getenv("GC_LOG_FILE") ?: "stderr");
    GC_dont_gc += secure_getenv("GC_DONT_GC") != NULL;
    GC_set_all_interior_pointers(GC_all_interior_pointers ||
                                 secure_getenv("GC_ALL_INTERIOR_POINTERS"));
    GC_set_find_leak(GC_find_leak || secure_getenv("GC_FIND_LEAK"));
}

/* Not in a constructor: a process that inherits the layer and never calls it stays as it is. */
void GC_init(void)
{
    if (__atomic_load_n(&is_started, __ATOMIC_ACQUIRE))
        return;
    int program_errno = errno;
    genc_lock();
    if (!is_started) {
        if (genc_runtime_start(
                &(struct genc_runtime){may_collect, start_cycle, root_sets_trace, end_cycle}) != 0)
            messages_stop(__func__, strerror(errno));
        genc_finalizers_set_mode(GENC_FINALIZERS_MANUAL);
        __atomic_store_n(&is_started, true, __ATOMIC_RELEASE);
        read_environment();
    }
    genc_unlock();
    errno = program_errno;
}

EXPORT int GC_is_init_called(void)
{
    return is_started;
}

EXPORT __attribute__((noinline)) void *GC_clear_stack(void *result)
{
    char dead[CLEARED_STACK_BYTES];
    explicit_bzero(dead, sizeof dead);
    return result;
}

static __attribute__((noinline)) bool run_finalizer(void)
{
    struct genc_finalizer finalizer;
    void *block = genc_finalizers_take(&finalizer);
    if (block)
        finalizer.run(block, finalizer.data);
    return block;
}

/* One at a time, so that a finalizer may jump out, or call this again. */
int GC_invoke_finalizers(void)
{
    int count = 0;
    while (run_finalizer())
        count++;
    GC_clear_stack(NULL);
    return count;
}

EXPORT int GC_should_invoke_finalizers(void)
{
    return genc_counter_get(GENC_FINALIZERS_PENDING) != 0;
}

EXPORT void GC_finalize_all(void)
{
    do
        genc_finalizers_queue_all();
    while (GC_invoke_finalizers());
}

/* Finalizers that allocate would nest without end, so each level lets twice as many chances pass.
 * Refusing outright would be for good, once a finalizer had jumped out. */
static void invoke_unasked(void)
{
    static PER_THREAD unsigned depth, passed_count;
    if (++passed_count < 1U << MIN(depth, 16))
        return;
    passed_count = 0;
    depth++;
    GC_invoke_finalizers();
    depth = 0;
}

void cycles_attend(void)
{
    GC_init();
    if (!__atomic_exchange_n(&cycles_need_attention, false, __ATOMIC_ACQ_REL) ||
        !GC_should_invoke_finalizers())
        return;
    int program_errno = errno;
    GC_finalizer_notifier_proc notify = GC_finalizer_notifier;
    if (!GC_finalize_on_demand)
        invoke_unasked();
    else if (notify)
        notify();
    errno = program_errno;
}

EXPORT void GC_gcollect_and_unmap(void)
{
    GC_init();
    is_requesting = true;
    genc_collect();
    is_requesting = false;
    cycles_poll();
}

/* A cycle cannot be given up half way, so `stop` is asked only before it. */
EXPORT int GC_try_to_collect(GC_stop_func stop)
{
    GC_word before_count = GC_gc_no;
    if (!stop())
        GC_gcollect_and_unmap();
    return GC_gc_no != before_count;
}

EXPORT void GC_gcollect(void)
{
    if (!stop_function())
        GC_gcollect_and_unmap();
}

/* Allocation does whatever work is due. */
EXPORT int GC_collect_a_little(void)
{
    cycles_poll();
    return 0;
}

/* The pause also holds back a thread that has read GC_dont_gc already. */
EXPORT void GC_disable(void)
{
    genc_pause();
    __atomic_add_fetch(&GC_dont_gc, 1, __ATOMIC_RELAXED);
}

EXPORT void GC_enable(void)
{
    __atomic_sub_fetch(&GC_dont_gc, 1, __ATOMIC_RELAXED);
    genc_resume();
}

EXPORT int GC_is_disabled(void)
{
    return GC_dont_gc != 0;
}

EXPORT void GC_alloc_lock(void)
{
    genc_lock();
}

EXPORT void GC_alloc_unlock(void)
{
    genc_unlock();
}

EXPORT void *GC_call_with_alloc_lock(GC_fn_type function, void *data)
{
    genc_lock();
    void *result = function(data);
    genc_unlock();
    return result;
}
