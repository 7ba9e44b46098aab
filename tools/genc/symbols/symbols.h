/* Names for the addresses of one module. Addresses are those in its ELF file, before loading.
 * Every string is printable and belongs to the caller. */
#pragma once

#include "tools/genc/symbols/owner.h"
#include "tools/genc/symbols/running.h"

#include <stdbool.h>
#include <stdint.h>

/* Unknown strings are NULL, and an unknown line is 0. */
struct frame {
    char *function;
    char *short_name; /* of the function */
    char *linkage_name;
    char *file;
    unsigned line;
    enum owner owner;
    bool inlined; /* into the next frame */
    bool startup; /* the C library's way into main() or a thread, which every stack ends with */
};

typedef ARRAY(struct frame) frames;

/* Never fails: without files, nothing gets a name. */
struct symbols *symbols_open(const char *path, const char *build_id, struct loading loading);
void symbols_close(struct symbols *symbols);
bool symbols_found_files(const struct symbols *symbols);

/* Appends at least one frame, innermost first. Sets `start` if a symbol holds the address. */
void symbols_name_code(struct symbols *symbols, uint64_t address, frames *found, uint64_t *start);
/* The function of the malloc family that the frame calls, or NULL. This string is static. */
const char *symbols_name_allocator(const struct symbols *symbols, uint64_t address);
/* The variable that holds the address, or NULL. Sets `start` if there is one. */
char *symbols_name_data(struct symbols *symbols, uint64_t address, uint64_t *start);

void symbols_free_frames(frames *all);
