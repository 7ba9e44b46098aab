/* Where the lines of GENC_LOG go. A line is lost rather than written to a file of the program's. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

#define LOGFILE_SAME_USER ((uid_t)-1)

/* From the library's constructor. */
void logfile_init(void);

/* Inside or outside world_enter. Leaves errno alone. */
void logfile_write(const char *text, size_t length);

/* Any thread, outside world_enter, before a call that may put the file out of reach. `user` is who
 * the process is about to become. Leaves errno alone. */
void logfile_hold(uid_t user);
