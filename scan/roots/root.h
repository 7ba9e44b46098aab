/* One piece of the roots, as a visitor sees it. */
#pragma once

#include "scan/roots/memory.h"

#include <sys/types.h>

enum root_kind {
    ROOT_REGISTERS,
    ROOT_STACK,
    ROOT_TLS,
    ROOT_MODULE,  /* data and bss */
    ROOT_MAPPING, /* any other memory that the program wrote */
    ROOT_KERNEL,  /* values that the kernel holds for the program */
};

struct root {
    enum root_kind kind;
    pid_t tid;        /* the owner of registers, a stack or TLS; otherwise 0 */
    const char *name; /* the module's or mapping's path, or ""; valid during the visit */
    struct view view;
};

typedef void root_visitor(const struct root *root, void *context);
