/* Whose code a frame is in, so that a report can lead with the user's own. */
#pragma once

#include <stdbool.h>

enum owner {
    OWNER_USER,
    OWNER_SYSTEM,  /* a program or library that the distribution installed */
    OWNER_RUNTIME, /* the C and C++ libraries, and what the system's headers put in a program */
};

bool owner_is_system_path(const char *path);

/* Each may be NULL. `function` is a short name. */
enum owner owner_of(const char *module_path, const char *function, const char *file);

/* Whether the function is named as xmalloc and ap_strdup are, and so allocates for its caller. */
bool owner_is_allocator(const char *function);
