/* The calls with which a process gives up its privileges or its view of the files. */
#pragma once

/* Before any call through libc's `syscall`. */
void confinement_note(long number, const long arguments[6]);
