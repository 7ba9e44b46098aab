/* The calls that pass the kernel a signal's value or a buffer to keep (scan/roots/passed.h). These
 * are for the same calls through libc's `syscall`. */
#pragma once

#include <signal.h>
#include <stdint.h>
#include <sys/uio.h>

/* After a signal was sent, or a timer made. Either pointer may be NULL. */
void passing_note_sent(int number, const siginfo_t *info);
void passing_note_timer(const struct sigevent *event);

/* Before mq_notify and vmsplice. */
void passing_note_notify(uintptr_t value);
void passing_note_spliced(const struct iovec *parts, size_t count);
