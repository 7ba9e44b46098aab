/* What /proc says about this process's threads. Called inside world_enter.
 * /proc may belong to an outer pid namespace, so a thread's name there need not be its id. */
#pragma once

#include "scan/os/signals.h"

#include <sys/types.h>

enum task_state {
    TASK_RUNNABLE,
    TASK_SLEEPING,
    TASK_HELD,    /* in an uninterruptible call, or by a debugger */
    TASK_PASSIVE, /* a zombie or a kernel worker: it never runs the program's code */
};

struct task_status {
    enum task_state state;
    bool blocks_stop, stop_pending;
    bool is_in_genc; /* or briefly in libc: it blocks a signal that programs cannot */
    ino_t identity;
};

/* False when the thread has ended or cannot be read. */
bool task_inspect(int name, struct task_status *status);

/* Much cheaper. The same nonzero value twice means the same thread, not one that reused its id. */
ino_t task_identity(int name);

typedef bool task_visitor(pid_t tid, int name);

/* Stops at a visitor's false. It may miss threads while others end. */
bool task_list(task_visitor *visit);

/* The signals that are pending for the process as a whole. */
signal_mask task_process_signals(void);

/* World stopped. The signals that are pending for any thread; all, if that cannot be read. */
signal_mask task_pending_signals(void);

/* How many threads there are, or 0 if that cannot be known. */
size_t task_count(void);
