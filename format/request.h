/* How the genc command asks a live process for a snapshot. The steps are in
 * docs/snapshot-format.md. */
#pragma once

/* Sent with rt_sigqueueinfo: si_code is SI_QUEUE, si_errno is one of the kinds below and
 * si_value holds a random 64-bit token. */
enum { REQUEST_SIGNAL = 33 };

enum request_kind {
    REQUEST_SNAPSHOT = 0x67656e01,
    REQUEST_COUNTERS,
};

/* The command listens on this abstract Unix stream socket, formatted with the token. The address
 * is a NUL and then the name, with no NUL after it. */
#define REQUEST_SOCKET_FORMAT "genc-%016lx"

/* The process gives up on a command that has not read the whole answer in this time. */
enum { REQUEST_PATIENCE_MS = 2000 };
