/* The two address windows that genc maps into: one for the heap and one for its own memory.
 * Nothing is reserved; pages are mapped as they are needed, so address-space limits, strict
 * overcommit and mlockall see only what is used. What genc maps there is not a root, but
 * the program may map something of its own in the rest. */
#pragma once

#include "base/compiler.h"
#include "base/range.h"

/* All addresses in a window share bits 40-47. */
#define WINDOW_SHIFT 40
#define WINDOW_BYTES ((size_t)1 << WINDOW_SHIFT)

/* The own window is cut into equal parts. Each but the last holds one growing table. */
enum window_part {
    WINDOW_UNITS,
    WINDOW_SPANS,
    WINDOW_FLAGS,
    WINDOW_CARDS,
    WINDOW_WORDS,
    WINDOW_ALLOCATIONS,
    WINDOW_REFS,
    WINDOW_OWN_MEMORY,
};
#define WINDOW_PART_BYTES (64 * GIB)

/* Both choose the windows on first use. Any thread, any time. */
struct range window_heap(void);
struct range window_own(void);

struct range window_part(enum window_part part);

/* From the heap's start to the end of what genc has mapped there. */
struct range window_heap_used(void);

/* The same for each cell of the own window. Tables start at or near the start of a cell. */
#define WINDOW_CELL_BYTES (4 * GIB)
#define WINDOW_CELL_COUNT (WINDOW_BYTES / WINDOW_CELL_BYTES)
struct range window_cell_used(size_t cell);

/* Whether all of `range` lies in the used parts of cells. */
bool window_owns(struct range range);

/* Maps zeroed, writable pages exactly there, without replacing anything. */
bool window_map(struct range range);
void window_unmap(struct range range);
