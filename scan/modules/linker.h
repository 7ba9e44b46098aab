/* Relocating a private copy of a library. It has one block of thread-locals, for whichever thread
 * calls it, and imports only from scan/modules/imports.h. One thread at a time. */
#pragma once

#include "scan/modules/headers.h"

#include <link.h>

struct image {
    struct link_map map;    /* only l_addr and l_ld */
    struct headers headers; /* in the mapped file */
    char *tls_block;
    uintptr_t thread_pointer; /* that the offsets of its thread-locals are from */
    bool is_linked;
};

/* What stopped a library, to follow its name: "calls" and "tdestroy", say. */
struct linker_failure {
    const char *verb, *object;
};

/* Links the image and runs its constructors if that is still to do, and then runs `work`. A call
 * of an import that is not provided ends it all. The verb is NULL on success; after a failure the
 * image must not be used again. */
struct linker_failure linker_run(struct image *image, void (*work)(void *argument), void *argument);
