#include "base/window.h"

#include "base/sys.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

/* Values for bits 40-47 that are rare in data: not text, small counts or round numbers, and away
 * from where the kernel and the sanitizers place mappings. The own window is the next one up. */
static const uint8_t rare_bytes[] = {0x1d, 0x19, 0x16, 0x12};

static uintptr_t heap_start;

/* Where the used part of the heap and of each cell ends. These rise only after a mapping is made,
 * so that they never cover what stood in its way. */
static uintptr_t heap_end, cell_ends[WINDOW_CELL_COUNT];

static long map_at(struct range range)
{
    long result = sys_call(SYS_mmap, range.start, range_bytes(range), PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    if (sys_failed(result) || (uintptr_t)result == range.start)
        return result;
    /* Kernels before 4.17 take the address as a hint. */
    sys_call(SYS_munmap, result, range_bytes(range));
    return -EEXIST;
}

/* Takes the part of `rest` that lies in the heap or in one cell, and returns that place's end. */
static uintptr_t *take_piece(struct range *rest, struct range *piece)
{
    uintptr_t own_start = window_own().start;
    *piece = *rest;
    if (rest->start >= own_start)
        piece->end = GENC_MIN(rest->end, align_up(rest->start + 1, WINDOW_CELL_BYTES));
    rest->start = piece->end;
    return piece->start < own_start ? &heap_end
                                    : &cell_ends[(piece->start - own_start) / WINDOW_CELL_BYTES];
}

static bool move_end(uintptr_t *end, uintptr_t from, uintptr_t to)
{
    return __atomic_compare_exchange_n(end, &from, to, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

bool window_map(struct range range)
{
    if (sys_failed(map_at(range)))
        return false;
    for (struct range piece; range.start < range.end;) {
        uintptr_t *end = take_piece(&range, &piece);
        uintptr_t seen = GENC_LOAD(*end);
        while (seen < piece.end && !move_end(end, seen, piece.end))
            seen = GENC_LOAD(*end);
    }
    return true;
}

void window_unmap(struct range range)
{
    for (struct range rest = range, piece; rest.start < rest.end;) {
        uintptr_t *end = take_piece(&rest, &piece);
        move_end(end, piece.end, piece.start);
    }
    sys_call(SYS_munmap, range.start, range_bytes(range));
}

/* The heap starts at a random huge page, as address-space randomisation expects. But a real
 * pointer, read a byte or two too early, should not look like another. So its other bytes avoid the
 * window's for the first gigabytes, and bits 32-39 are odd, unlike an aligned pointer's low byte.
 */
static uintptr_t random_slide(void)
{
    /* Folded, because these bytes also seed the stack protector. */
    uint64_t seed[2];
    memcpy(seed, (const void *)getauxval(AT_RANDOM), sizeof seed);
    uint64_t mixed = (seed[0] ^ seed[1]) * 0x9e3779b97f4a7c15U >> 24;
    uintptr_t high = (0x21 + mixed % 32 * 2) << 32;
    return high + 512 * MIB + align_down(mixed % GIB, HUGE_PAGE_BYTES);
}

/* The last page of the own window stays mapped as a claim, which a second copy of genc respects. */
static GENC_COLD uintptr_t choose(void)
{
    uintptr_t start = 0;
    for (size_t i = 0; i < GENC_COUNT(rare_bytes); i++) {
        start = (uintptr_t)rare_bytes[i] << WINDOW_SHIFT;
        uintptr_t end = start + 2 * WINDOW_BYTES;
        if (map_at((struct range){end - PAGE_BYTES, end}) != -EEXIST)
            break;
    }
    start += random_slide();
    uintptr_t rival = 0;
    bool first = __atomic_compare_exchange_n(&heap_start, &rival, start, false, __ATOMIC_RELAXED,
                                             __ATOMIC_RELAXED);
    return first ? start : rival;
}

struct range window_heap(void)
{
    uintptr_t start = GENC_LOAD(heap_start);
    if (!start)
        start = choose();
    return (struct range){start, align_up(start, WINDOW_BYTES)};
}

struct range window_own(void)
{
    uintptr_t start = window_heap().end;
    return (struct range){start, start + WINDOW_BYTES};
}

struct range window_part(enum window_part part)
{
    struct range own = window_own();
    uintptr_t start = own.start + part * WINDOW_PART_BYTES;
    return (struct range){start, part == WINDOW_OWN_MEMORY ? own.end - PAGE_BYTES
                                                           : start + WINDOW_PART_BYTES};
}

struct range window_heap_used(void)
{
    uintptr_t start = window_heap().start;
    return (struct range){start, GENC_MAX(start, GENC_LOAD(heap_end))};
}

struct range window_cell_used(size_t cell)
{
    uintptr_t start = window_own().start + cell * WINDOW_CELL_BYTES;
    return (struct range){start, GENC_MAX(start, GENC_LOAD(cell_ends[cell]))};
}

bool window_owns(struct range range)
{
    if (range.start < window_own().start || range.end > window_own().end)
        return false;
    for (struct range piece; range.start < range.end;) {
        const uintptr_t *end = take_piece(&range, &piece);
        if (piece.end > GENC_LOAD(*end))
            return false;
    }
    return true;
}
