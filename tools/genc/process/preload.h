/* Gets genc's library into the programs that this process starts. */
#pragma once

/* Adds the library that was built or installed with this command to LD_PRELOAD, and says so if
 * that will have no effect on `program`, which is looked up in PATH. */
void preload_arrange(const char *program);

/* Before that: adds genc's libgc.so.1, which then answers for the system's. */
void preload_add_libgc(void);
