/* A call that moves data or makes a connection, and what remains of it after some progress. */
#pragma once

#include "scan/stop/resume/call.h"
#include "scan/stop/resume/endpoint.h"

#include <sys/socket.h>

enum transfer_shape {
    SHAPE_BUFFER,
    SHAPE_VECTOR,
    SHAPE_MESSAGE,
    SHAPE_MESSAGES,
    SHAPE_FILES, /* the kernel moves the offsets, so only the count changes */
    SHAPE_FILL,  /* a buffer, just before its size, that is filled without waiting */
    SHAPE_CONNECTION,
};

struct transfer_rule {
    short number;
    unsigned char shape;
    bool sends;
    unsigned char count_at, flags_at; /* 0 is none */
    unsigned char descriptor_at;
};

struct transfer {
    const struct resumption *resumption;
    const struct call *call;
    const struct transfer_rule *rule;
    struct endpoint end;
    int flags;
    bool peeks;           /* each call sees the same bytes again */
    bool is_interrupted;  /* by the program's signal */
    size_t control_bytes; /* the room that recvmsg was given, which the kernel has overwritten */
    uint64_t start_ns;    /* of the time-out */
    size_t done;          /* bytes, or messages */
};

/* One further call, and what its arguments point to. */
struct transfer_step {
    struct attempt attempt;
    struct iovec piece;
    struct msghdr header;
};

/* NULL for any other call. */
const struct transfer_rule *transfer_rule_for(long number);

/* The program's, for recvmsg and sendmsg; otherwise NULL. */
struct msghdr *transfer_header(const struct transfer *transfer);

/* The rest of the buffer that holds the next byte; empty at the end. */
struct iovec transfer_next_piece(const struct transfer *transfer);

/* Prepares the next call. Returns its count, or 0 if the transfer would have ended here. */
size_t transfer_next_step(const struct transfer *transfer, struct transfer_step *step);
