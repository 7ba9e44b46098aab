/* How the genc command asks a live process for a snapshot, or to act. The steps are in
 * docs/snapshot-format.md. */
#pragma once

/* Sent with rt_sigqueueinfo: si_code is SI_QUEUE, si_errno is one of the kinds below and
 * si_value holds a random 64-bit token. */
enum { REQUEST_SIGNAL = 33 };

enum request_kind {
    REQUEST_SNAPSHOT = 0x67656e01,
    REQUEST_COUNTERS,
    /* These are answered like REQUEST_COUNTERS, and failure_text says why they were not done. */
    REQUEST_SET, /* on a connection before that one, the command sends NAME=VALUE and a NUL */
    REQUEST_COLLECT,
};

enum { REQUEST_SETTING_MAX = 2048 };

/* The command listens on this abstract Unix stream socket, formatted with the token. The address
 * is a NUL and then the name, with no NUL after it. */
#define REQUEST_SOCKET_FORMAT "genc-%016lx"

/* The name of a copy that genc has made of a process. It takes no requests. */
#define REQUEST_COPY_NAME "genc-marker"

/* The process gives up on a command that has not read the whole answer in this time. */
enum { REQUEST_PATIENCE_MS = 2000 };
