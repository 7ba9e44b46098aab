/* Finds the ELF files that describe a module, on the local disk only. A file is used only if it
 * belongs to the build that ran: a wrong name is worse than none. */
#pragma once

#include <gelf.h>

struct binary {
    Elf *elf; /* NULL if there is no such file */
    int descriptor;
};

/* Searched before the system's folder of debug files. */
void binary_add_debug_folder(const char *folder);

/* Any regular ELF file. */
struct binary binary_open(const char *path);
/* `build_id` is in hexadecimal, and empty if the module had none. */
struct binary binary_open_module(const char *path, const char *build_id);
/* The module's separate debug file. `module` may be empty. */
struct binary binary_open_debug(const char *path, const char *build_id, struct binary module);
void binary_close(struct binary *binary);

/* For the caller to free. */
char *binary_format_build_id(const unsigned char *bytes, size_t count);
