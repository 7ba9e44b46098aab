/* Walking program headers where libelf cannot be had: to load libelf itself, at start-up, and
 * inside malloc. Takes no lock and allocates nothing. */
#pragma once

#include "base/range.h"

#include <dlfcn.h>
#include <elf.h>

/* The headers that are still to be walked. */
struct headers {
    const Elf64_Phdr *next;
    size_t count;
    uintptr_t bias; /* from the file's addresses to the process's */
};

struct segment {
    struct range range;
    size_t file_offset, file_bytes, alignment;
    int protection; /* PROT_ bits */
};

/* Those in the first `bytes` of a file. None, unless it is ELF for this CPU and they all fit. */
struct headers headers_in(const void *head, size_t bytes, uintptr_t bias);

/* Those of a loaded module. */
struct headers headers_of(const struct dl_find_object *module);

/* Moves past the next header of this PT_ type, and describes its segment. False at the end. */
bool headers_next(struct headers *headers, uint32_t type, struct segment *out);

/* From the first loadable segment to the end of the last. */
struct range headers_extent(struct headers headers);

/* The PROT_ bits of the loadable segment that holds `address`, or 0. */
int headers_protection(struct headers headers, uintptr_t address);
