#include "base/own.h"

#include "base/sys.h"
#include "base/window.h"

#include <string.h>
#include <sys/mman.h>

/* Addresses are handed out in powers of two and remembered for reuse, so that a long-running
 * process does not use up the window. One that finds no place here is simply not reused. */
enum { ORDERS = WINDOW_SHIFT, SPARES = 16 };

static uintptr_t spares[ORDERS][SPARES];
static size_t used_bytes;

/* Small pieces are cut from slabs, which stay mapped. */
enum { PIECE_MIN_ORDER = 9, PIECE_MAX_ORDER = 14, SLAB_PIECES = 256 };
enum { NUMBER_BITS = 48 - PIECE_MIN_ORDER }; /* a piece's number is its address in those units */
#define PIECE_MAX_BYTES ((size_t)1 << PIECE_MAX_ORDER)

/* The newest slab's address, plus how many of the smallest pieces are cut from it. */
static uintptr_t slab;

/* Linked stacks. A top is a piece's number below a count of changes, which exposes a stale link. */
static uintptr_t free_pieces[PIECE_MAX_ORDER + 1];

static unsigned order_at_least(unsigned least, size_t bytes)
{
    return bytes <= (size_t)1 << least ? least : 64 - (unsigned)__builtin_clzl(bytes - 1);
}

static unsigned order_of(size_t bytes)
{
    return order_at_least(PAGE_SHIFT, bytes);
}

static uintptr_t address_take(unsigned order)
{
    for (size_t i = 0; i < SPARES && used_bytes; i++) {
        uintptr_t *spare = &spares[order][i];
        uintptr_t address = GENC_LOAD(*spare) ? __atomic_exchange_n(spare, 0, __ATOMIC_ACQUIRE) : 0;
        if (address)
            return address;
    }
    struct range part = window_part(WINDOW_OWN_MEMORY);
    size_t bytes = (size_t)1 << order;
    size_t end = GENC_ADD(used_bytes, bytes);
    return end <= range_bytes(part) ? part.start + end - bytes : 0;
}

static void address_give(uintptr_t address, unsigned order)
{
    for (size_t i = 0; i < SPARES; i++) {
        uintptr_t empty = 0;
        if (__atomic_compare_exchange_n(&spares[order][i], &empty, address, false, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
            return;
    }
}

static struct range pages_at(uintptr_t address, size_t bytes)
{
    return (struct range){address, address + align_up(GENC_MAX(bytes, 1), PAGE_BYTES)};
}

void *own_map(size_t bytes)
{
    if (bytes > WINDOW_BYTES / 4)
        return NULL;
    uintptr_t address = address_take(order_of(bytes));
    if (address && !window_map(pages_at(address, bytes))) {
        address_give(address, order_of(bytes));
        return NULL;
    }
    if (address && bytes >= 2 * HUGE_PAGE_BYTES)
        sys_call(SYS_madvise, address, bytes, MADV_HUGEPAGE);
    return (void *)address;
}

void own_unmap(void *memory, size_t bytes)
{
    if (!memory)
        return;
    window_unmap(pages_at((uintptr_t)memory, bytes));
    address_give((uintptr_t)memory, order_of(bytes));
}

static bool replace(uintptr_t *word, uintptr_t from, uintptr_t to)
{
    return __atomic_compare_exchange_n(word, &from, to, false, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED);
}

static uintptr_t *piece_at(uintptr_t top)
{
    return (uintptr_t *)(top % ((uintptr_t)1 << NUMBER_BITS) << PIECE_MIN_ORDER);
}

static bool replace_top(unsigned order, uintptr_t top, uintptr_t link)
{
    uintptr_t step = (uintptr_t)1 << NUMBER_BITS;
    return replace(&free_pieces[order], top, align_down(top, step) + step + link % step);
}

static void *piece_reuse(unsigned order)
{
    for (;;) {
        uintptr_t top = __atomic_load_n(&free_pieces[order], __ATOMIC_ACQUIRE);
        if (!piece_at(top))
            return NULL;
        if (replace_top(order, top, GENC_LOAD(*piece_at(top))))
            return memset(piece_at(top), 0, (size_t)1 << order);
    }
}

static void *piece_cut(unsigned order)
{
    size_t count = (size_t)1 << (order - PIECE_MIN_ORDER);
    for (;;) {
        uintptr_t seen = __atomic_load_n(&slab, __ATOMIC_ACQUIRE);
        size_t cut = seen % PAGE_BYTES;
        if (seen && cut + count <= SLAB_PIECES) {
            if (replace(&slab, seen, seen + count))
                return (void *)(seen - cut + (cut << PIECE_MIN_ORDER));
            continue;
        }
        void *fresh = own_map(SLAB_PIECES << PIECE_MIN_ORDER);
        if (!fresh)
            return NULL;
        if (!replace(&slab, seen, (uintptr_t)fresh))
            own_unmap(fresh, SLAB_PIECES << PIECE_MIN_ORDER);
    }
}

void *own_alloc(size_t bytes)
{
    if (bytes > PIECE_MAX_BYTES)
        return own_map(bytes);
    unsigned order = order_at_least(PIECE_MIN_ORDER, bytes);
    void *piece = piece_reuse(order);
    return piece ? piece : piece_cut(order);
}

void own_free(void *memory, size_t bytes)
{
    if (!memory || bytes > PIECE_MAX_BYTES) {
        own_unmap(memory, bytes);
        return;
    }
    unsigned order = order_at_least(PIECE_MIN_ORDER, bytes);
    for (bool is_listed = false; !is_listed;) {
        uintptr_t top = GENC_LOAD(free_pieces[order]);
        GENC_STORE(*(uintptr_t *)memory, top);
        is_listed = replace_top(order, top, (uintptr_t)memory >> PIECE_MIN_ORDER);
    }
}
