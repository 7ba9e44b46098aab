/* What a descriptor leads to, as far as that decides when a transfer on it ends by itself. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum endpoint_kind {
    ENDPOINT_OTHER,
    ENDPOINT_GENERATOR, /* a device such as /dev/zero, which only a signal cuts short */
    ENDPOINT_PIPE,
    ENDPOINT_TERMINAL,
    ENDPOINT_STREAM,
    ENDPOINT_DATAGRAMS,
};

struct endpoint {
    int descriptor;
    enum endpoint_kind kind;
    bool sends;
    bool blocks;
    bool is_local;       /* a Unix socket */
    bool renews_timeout; /* each piece of data starts the time-out anew */
    size_t least_bytes;  /* what a plain read waits for, if more than one byte */
    uint64_t timeout_ns; /* or 0 */
};

void endpoint_describe(struct endpoint *endpoint, long descriptor, bool sends);

/* Whether this is a terminal whose reads time out even if nothing has come. */
bool endpoint_is_timed_terminal(long descriptor);

/* An integer at SOL_SOCKET, or -1. */
int endpoint_option(long descriptor, int option);

static inline bool endpoint_is_socket(const struct endpoint *endpoint)
{
    return endpoint->kind == ENDPOINT_STREAM || endpoint->kind == ENDPOINT_DATAGRAMS;
}
