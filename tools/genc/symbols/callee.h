/* Which function of the malloc family a call leads to. A stack starts at the caller, so that is
 * read from the module's code. Each CPU implements this in its own folder. */
#pragma once

#include "tools/genc/support/memory.h"

#include <gelf.h>
#include <stdint.h>

struct callee_slot {
    uint64_t address; /* in the global offset table */
    const char *name;
};

struct callees {
    Elf *elf;
    ARRAY(struct callee_slot) slots;
};

/* `elf` may be NULL. */
void callees_read(struct callees *callees, Elf *elf);
void callees_free(struct callees *callees);

/* For the call whose last byte is at `address`. A static string, or NULL if it calls something
 * else, or calls through a variable. */
const char *callees_find(const struct callees *callees, uint64_t address);
