/* Source positions and inlined calls, from DWARF. Each compilation unit is indexed on first use, so
 * the cost follows the units that a report touches and not the number of addresses. */
#pragma once

#include "tools/genc/support/memory.h"

#include <gelf.h>
#include <stdint.h>

/* Strings may be NULL, and live until source_close(). */
struct source_position {
    const char *name;
    const char *linkage_name;
    const char *folder; /* where the compiler ran, to which `file` may be relative */
    const char *file;
    unsigned line;
};

typedef ARRAY(struct source_position) source_positions;

/* NULL if the file holds no debug information. */
struct source *source_open(Elf *elf);
void source_close(struct source *source);

/* Appends the position of `address`, then that of each call through which it was inlined. */
void source_find(struct source *source, uint64_t address, source_positions *positions);
