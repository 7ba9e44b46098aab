/* The threads seen at the last stop, by id. Remembering them saves listing /proc, which is slow.
 * Only the thread inside world_enter uses it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum member_state {
    MEMBER_RUNNING,
    MEMBER_SUMMONED, /* between stops: it has not answered the last one */
    MEMBER_PARKED,
    MEMBER_PASSIVE,
    MEMBER_GONE,
};

struct member {
    pid_t tid;
    int name; /* in /proc */
    enum member_state state;
    ino_t identity;           /* of a passive one */
    uint64_t spared_until_ns; /* it took a stop signal as its own, so it gets no other till then */
};

/* Valid until the next thread_table_add or thread_table_tidy. */
struct member *thread_table_members(size_t *count);
struct member *thread_table_find(pid_t tid);

/* A new member is running. False when memory is refused. */
bool thread_table_add(pid_t tid, int name);

/* Drops the members that are gone. */
void thread_table_tidy(void);
