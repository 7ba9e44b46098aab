/* Files from the servers in DEBUGINFOD_URLS, which libdw asks and caches. */
#pragma once

#include <stdbool.h>

/* A descriptor of the debug file, or of the module itself, with this hexadecimal build id. -1 if
 * there is none, or no server is named. */
int debuginfod_open(const char *build_id, bool wants_debug_file);
