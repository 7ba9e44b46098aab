/* Tells from a program's file whether a preloaded allocator can get into it. */
#pragma once

/* Where exec would find it, for the caller to free; NULL if it is not in PATH. */
char *program_find(const char *name);

/* Prints the obstacle, if there is one. Follows PATH and #! lines as exec does. */
void program_warn_if_closed(const char *name);
