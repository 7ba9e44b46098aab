/* Finds the ELF files that describe a module: on the disk, through its process, and last on the
 * servers that the user names. A file is used only if it belongs to the build that ran: a wrong
 * name is worse than none. */
#pragma once

#include "tools/genc/symbols/running.h"

#include <gelf.h>

struct binary {
    Elf *elf; /* NULL if there is no such file */
    int descriptor;
};

/* Searched before the system's folder of debug files. */
void binary_add_debug_folder(const char *folder);

/* Any regular ELF file. */
struct binary binary_open(const char *path);

struct binary_files {
    struct binary module;
    struct binary debug; /* the separate debug file */
};

/* `build_id` is in hexadecimal, and empty if the module had none. */
struct binary_files binary_find(const char *path, const char *build_id, struct loading loading);
void binary_close(struct binary *binary);

/* For the caller to free. */
char *binary_format_build_id(const unsigned char *bytes, size_t count);
