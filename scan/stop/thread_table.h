/* The threads seen at the last stop, by id. Remembering them saves listing /proc, which is slow.
 * Only the thread inside world_enter uses it. */
#pragma once

#include "base/array.h"

#include <stdint.h>
#include <sys/types.h>

enum thread_state {
    THREAD_RUNNING,
    THREAD_SIGNALLED, /* between stops: it has not answered the last one */
    THREAD_PARKED,
    THREAD_PASSIVE,
    THREAD_GONE,
};

struct known_thread {
    pid_t tid;
    int name; /* in /proc */
    enum thread_state state;
    ino_t identity;          /* of a passive one */
    uint64_t retry_after_ns; /* it took a stop signal as its own, so it gets no other till then */
};

struct known_threads ARRAY(struct known_thread);

/* Items stay in place until the next thread_table_add or thread_table_drop_gone. */
const struct known_threads *thread_table_all(void);
struct known_thread *thread_table_find(pid_t tid);

/* A new thread is running. False when memory is refused. */
bool thread_table_add(pid_t tid, int name);

void thread_table_drop_gone(void);
