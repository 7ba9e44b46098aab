/* A socket has one pending error, and reading it clears it. When a signal cuts recvmmsg short, the
 * kernel leaves the interruption there, so genc must read it. If it finds a real error instead, it
 * holds that for the program's next call on the socket. Any thread; safe in a signal handler. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>

enum { SOCKET_ERROR_PLACES = 64 };

/* By descriptor. Only socket_error.c writes it. */
GENC_SHARED uint64_t socket_errors[SOCKET_ERROR_PLACES];

/* Holds `error`, and returns true, unless it is 0 or says only that a call would have blocked or
 * was interrupted. */
bool socket_error_hold(int descriptor, int error);

int socket_error_take_slowly(int descriptor);

/* The error that is held for this socket, or 0. It is given out once. */
GENC_INLINE int socket_error_take(int descriptor)
{
    bool may_be_held = GENC_LOAD(socket_errors[(unsigned)descriptor % SOCKET_ERROR_PLACES]);
    return GENC_UNLIKELY(may_be_held) ? socket_error_take_slowly(descriptor) : 0;
}
