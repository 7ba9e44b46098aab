/* What linking a library needs to know about the CPU. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* What to store. */
enum relocation {
    RELOCATION_UNKNOWN,
    RELOCATION_NONE,
    RELOCATION_RELATIVE,        /* base + addend */
    RELOCATION_INDIRECT,        /* what the function at base + addend returns */
    RELOCATION_ADDRESS,         /* symbol + addend */
    RELOCATION_SLOT,            /* symbol; with -z mark-plt the addend means something else */
    RELOCATION_TLS_MODULE,      /* the first half of __tls_get_addr's argument */
    RELOCATION_TLS_OFFSET,      /* the second */
    RELOCATION_TLS_FROM_THREAD, /* the variable's offset from the thread pointer */
    RELOCATION_TLS_DESCRIPTOR,  /* a function that returns that offset, and then the offset */
};

enum relocation relocation_kind(uint64_t type);

/* That function. It has a calling convention of its own. */
void relocation_read_descriptor(void);

/* A function that calls `handler` with `number`. Numbers from RELOCATION_STUBS on share a stub. */
enum { RELOCATION_STUBS = 255 };
uintptr_t relocation_stub(size_t number, void (*handler)(size_t number));
