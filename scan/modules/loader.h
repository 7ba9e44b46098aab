/* Private copies of libunwind and libelf, mapped into genc's own window when first needed.
 *
 * dlopen would cost every short process more than the rest of genc does, is unsafe inside malloc,
 * and would share the libraries' state and locks with a host that uses them too. These copies are
 * unknown to the dynamic loader, and all that they import comes from scan/modules/imports.h.
 * World stopped, and only the thread that stopped it. */
#pragma once

#include "scan/modules/linker.h"

struct library_function {
    const char *name;
    void *pointer; /* the function pointer to set */
};

struct library {
    const char *path; /* where it was at build time; it is also looked for beside libc */
    const char *loss; /* what goes wrong without it */
    const struct library_function *functions;
    size_t function_count;

    enum { LIBRARY_UNTRIED, LIBRARY_USABLE, LIBRARY_UNUSABLE } state;
    struct image image;
};

/* At start-up. Nothing is loaded without it, nor after a chroot, where files cannot be trusted. */
void library_init(void);

/* Runs `work`, which calls the library's functions. False if the library cannot be loaded, or
 * turns out to need something that it is not given: scan/modules/imprecision.h then says why. */
bool library_run(struct library *library, void (*work)(void *argument), void *argument);
