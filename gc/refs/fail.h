/* How the API fails: each sets errno, and gives the value to return. */
#pragma once

#include <errno.h>
#include <stddef.h>

static inline int refs_fail(int error)
{
    errno = error;
    return -1;
}

static inline void *refs_fail_null(int error)
{
    errno = error;
    return NULL;
}
