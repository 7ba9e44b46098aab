/* Invariant checks. A condition has no side effects and never allocates. */
#pragma once

#include "base/compiler.h"

/* Prints the failed condition and aborts. Safe inside malloc and inside a stop. */
__attribute__((noreturn, cold)) void check_failed(const char *file, int line, const char *what);

/* Stays in release builds: for cheap tests that stop heap damage. */
#define GENC_CHECK(condition)                                                                      \
    (GENC_LIKELY(condition) ? (void)0 : check_failed(__FILE__, __LINE__, #condition))

#ifdef NDEBUG
#define GENC_ASSERT(condition) ((void)sizeof(condition))
#else
#define GENC_ASSERT(condition) GENC_CHECK(condition)
#endif
