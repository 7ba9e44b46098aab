/* Prepares a file's compressed debug sections for libdw. Left to itself, libdw inflates every one
 * with zlib, and for the C library alone that takes longer than the rest of a report. */
#pragma once

#include "tools/genc/support/memory.h"

#include <gelf.h>

typedef ARRAY(void *) section_buffers;

/* Hides the sections that say nothing of functions and lines, and inflates the others into
 * `buffers`, which must outlive `elf`'s readers. Changes only the copy in memory. */
void sections_prepare(Elf *elf, section_buffers *buffers);
void sections_free(section_buffers *buffers);
