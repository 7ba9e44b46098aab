/* Values that the program has passed to the kernel, which will hand them back but shows them
 * nowhere meanwhile. The wrappers of libc's calls record them, and each is a root for as long as
 * the kernel may have it. The record errs towards keeping a value too long. */
#pragma once

#include "base/array.h"
#include "scan/os/signals.h"

/* The kind says what the key of a value is, and how long the kernel may have the value. */
enum passed_kind {
    PASSED_AIO,    /* by request: until each request with that key is closed */
    PASSED_URING,  /* likewise */
    PASSED_SIGNAL, /* by signal, which has been sent: until none is pending */
    PASSED_EVENT,  /* by signal, which a helper thread of glibc's will send: while one is pending */
    PASSED_TIMER,  /* likewise, from a timer; always, unless the kernel lists timers */
    PASSED_FOR_GOOD,
};

/* Any thread, in a signal handler too. Blocks all signals, so no stop comes before passed_unlock.
 * On false, the caller records nothing, and passed_omission says so from then on. */
bool passed_lock(signal_mask *program_mask);
void passed_unlock(signal_mask program_mask);

/* All but passed_note need the lock. */

/* A request starts or ends. Several may have one key. `name` is what the kernel will hand back. */
void passed_open(enum passed_kind kind, uint64_t key, uint64_t name);
void passed_close(enum passed_kind kind, uint64_t key);

/* Ignores a value that is no address in the heap. For a request, it follows passed_open. */
void passed_add(enum passed_kind kind, uint64_t key, uint64_t value);

/* Adds the buffers of the program's `count` iovecs at `vector`. */
void passed_add_vector(enum passed_kind kind, uint64_t key, uintptr_t vector, size_t count);

/* Copies an argument of the program's, unless the kernel would fail to read it too. */
bool passed_copy(void *to, uintptr_t from, size_t bytes);

/* Any thread. As passed_add, and takes the lock. Whatever the value, a signal then counts as one
 * that the program sends itself. */
void passed_note(enum passed_kind kind, uint64_t key, uint64_t value);

/* The rest needs a stopped world too. */

/* The kernel has no requests of this kind any more. */
void passed_release(enum passed_kind kind);

/* Whether passed_list needs to know which signals are pending. */
bool passed_has_signals(void);

struct passed_outlook {
    signal_mask pending; /* for any thread */
    bool has_timers, are_timers_listed;
};

struct word_array ARRAY(uint64_t);

/* Appends the values that are roots, and forgets those that can never be again. */
void passed_list(const struct passed_outlook *outlook, struct word_array *words);

/* The signals that the program has been seen to send with a value. */
signal_mask passed_own_signals(void);

/* Why some values are not on record, or NULL. */
const char *passed_omission(void);
