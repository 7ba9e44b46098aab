/* GENC_LEAKS: has the genc command turn a snapshot into a report, so that symbols and debug
 * information stay out of the program. The program gets no SIGCHLD and has no child to wait for. */
#pragma once

#include "base/array.h"

/* From the constructor. Finds the command, and keeps a copy of stderr for programs that close it.
 */
void reporter_init(void);

/* Inside world_enter. Returns once the report is written; false if it could not be. */
bool reporter_run(const struct byte_array *file);

/* Where to complain: the original stderr if it was kept. */
int reporter_error_descriptor(void);
