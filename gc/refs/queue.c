/* A queue's descriptor is an eventfd whose count is 1 while the queue is not empty. */
#include "gc/refs/queue.h"

#include "base/check.h"
#include "base/sys.h"
#include "gc/collect/collect.h"
#include "gc/refs/fail.h"
#include "gc/refs/fate.h"
#include "gc/refs/object.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/eventfd.h>
#include <sys/stat.h>

/* Every eventfd has this inode. A program that closes all its descriptors may reuse the number for
 * a file or socket, which must then be left alone. */
static struct stat event_file;

static bool has_own_descriptor(const genc_queue *queue)
{
    struct stat file = {0};
    return queue->has_descriptor && sys_call(SYS_fstat, queue->descriptor, &file) == 0 &&
           file.st_dev == event_file.st_dev && file.st_ino == event_file.st_ino;
}

static long event_open(const genc_queue *queue)
{
    return sys_call(SYS_eventfd2, queue->first != NULL, EFD_CLOEXEC | EFD_NONBLOCK);
}

static void event_update(const genc_queue *queue)
{
    uint64_t count = 1;
    if (has_own_descriptor(queue))
        sys_call(queue->first ? SYS_write : SYS_read, queue->descriptor, &count, sizeof count);
}

static void store_link(genc_ref **place, genc_ref *ref)
{
    GENC_STORE(*place, ref);
    mark_remember(place);
}

void queue_append(genc_queue *queue, genc_ref *ref)
{
    GENC_ASSERT(collect_is_locked_here() && !ref->target);
    ref->next = NULL;
    store_link(queue->last ? &queue->last->next : &queue->first, ref);
    store_link(&queue->last, ref);
    if (queue->first == ref)
        event_update(queue);
    if (queue->has_waiters) {
        queue->has_waiters = false;
        GENC_ADD(queue->wake_count, 1);
        sys_call(SYS_futex, &queue->wake_count, FUTEX_WAKE_PRIVATE, INT_MAX);
    }
}

static genc_ref *take(genc_queue *queue)
{
    genc_ref *ref = queue->first;
    if (!ref)
        return NULL;
    GENC_STORE(queue->first, ref->next);
    ref->next = NULL;
    if (!queue->first) {
        queue->last = NULL;
        event_update(queue);
    }
    return ref;
}

static enum fate judge(struct watch *watch)
{
    genc_queue *queue = (genc_queue *)watch->target;
    enum fate fate = fate_of(watch->target);
    if (fate == FATE_GONE) {
        if (has_own_descriptor(queue))
            sys_call(SYS_close, queue->descriptor);
        queue->has_descriptor = false;
    }
    return fate;
}

void queue_sift(bool full)
{
    watch_sift(WATCH_DESCRIPTOR, full, judge);
}

void queue_after_fork(void)
{
    FOR_EACH_WATCH (watch, WATCH_DESCRIPTOR, true) {
        const genc_queue *queue = (const genc_queue *)watch->target;
        if (!has_own_descriptor(queue))
            continue;
        /* Closing first leaves room even in a full table. */
        sys_call(SYS_close, queue->descriptor);
        long fresh = event_open(queue);
        if (fresh >= 0 && fresh != queue->descriptor) {
            sys_call(SYS_dup3, fresh, queue->descriptor, O_CLOEXEC);
            sys_call(SYS_close, fresh);
        }
    }
}

genc_ref *genc_queue_poll(genc_queue *queue)
{
    if (!object_check(queue, OBJECT_QUEUE) || !GENC_LOAD(queue->first))
        return NULL;
    collect_lock();
    genc_ref *ref = take(queue);
    collect_unlock();
    return ref;
}

genc_ref *genc_queue_wait(genc_queue *queue, int timeout_ms)
{
    if (!object_check(queue, OBJECT_QUEUE))
        return NULL;
    uint64_t deadline_ns = timeout_ms < 0 ? INT64_MAX : sys_now_ns() + timeout_ms * NS_PER_MS;
    struct timespec deadline = {(time_t)(deadline_ns / NS_PER_S), (long)(deadline_ns % NS_PER_S)};
    for (;;) {
        collect_lock();
        genc_ref *ref = take(queue);
        uint32_t wake_count = queue->wake_count;
        queue->has_waiters |= !ref;
        collect_unlock();
        if (ref)
            return ref;
        if (sys_now_ns() >= deadline_ns)
            return refs_fail_null(ETIMEDOUT);
        sys_call(SYS_futex, &queue->wake_count, FUTEX_WAIT_BITSET_PRIVATE, wake_count, &deadline, 0,
                 FUTEX_BITSET_MATCH_ANY);
    }
}

/* Returns the descriptor or a negative errno. */
static long open_descriptor(genc_queue *queue)
{
    struct block block = block_at((uintptr_t)queue);
    if (!watch_find(block, WATCH_DESCRIPTOR) && !watch_add(WATCH_DESCRIPTOR, &block))
        return -ENOMEM;
    long descriptor = event_open(queue);
    queue->has_descriptor = descriptor >= 0;
    queue->descriptor = (int)descriptor;
    if (descriptor >= 0)
        sys_call(SYS_fstat, descriptor, &event_file);
    return descriptor;
}

int genc_queue_fd(genc_queue *queue)
{
    if (!object_check(queue, OBJECT_QUEUE))
        return -1;
    collect_lock();
    long descriptor = has_own_descriptor(queue) ? queue->descriptor : open_descriptor(queue);
    collect_unlock();
    return descriptor < 0 ? refs_fail((int)-descriptor) : (int)descriptor;
}
