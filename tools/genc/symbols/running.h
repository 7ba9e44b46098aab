/* A module's file as a running process sees it. /proc leads there even if the file has been
 * replaced or deleted, or is in a container. */
#pragma once

#include "tools/genc/support/memory.h"

#include <stdint.h>

/* Where a module is loaded. */
struct loading {
    uint32_t pid;   /* as the process itself knows it */
    uint64_t start; /* of the module, in the process */
};

typedef ARRAY(char *) paths;

struct running_files {
    paths mapped; /* lead to the very file that is mapped at the module's address */
    paths roots;  /* the process's root folder */
};

/* Finds nothing unless a process with that pid has a file mapped at that address. */
struct running_files running_find(struct loading loading);
void running_free(struct running_files *files);
