/* What the files of libgc.so.1 share. The layer uses nothing of genc but its public headers.
 *
 * A program may hold its own copy of an exported variable, and may assign to one directly. So each
 * is read when it is needed. */
#pragma once

#include "genc_runtime.h"
#include "libgc/types.h"

#include <stdbool.h>

#define EXPORT __attribute__((visibility("default")))
#define INTERNAL extern __attribute__((visibility("hidden")))
#define PER_THREAD __thread __attribute__((tls_model("initial-exec")))
#define UNUSED __attribute__((unused))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define COUNT(array) (sizeof(array) / sizeof *(array))
#define MIN(a, b) ((a) < (b) ? (a) : (b))

/* Defines GC_set_<name> and GC_get_<name> for a variable. */
#define ACCESSORS(type, name, variable)                                                            \
    EXPORT void GC_set_##name(type value)                                                          \
    {                                                                                              \
        (variable) = value;                                                                        \
    }                                                                                              \
    EXPORT type GC_get_##name(void)                                                                \
    {                                                                                              \
        return variable;                                                                           \
    }
