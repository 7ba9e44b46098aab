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

static unsigned order_of(size_t bytes)
{
    return bytes <= PAGE_BYTES ? PAGE_SHIFT : 64 - (unsigned)__builtin_clzl(bytes - 1);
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

bool own_reserve(struct own_buffer *buffer, size_t bytes)
{
    if (bytes <= buffer->capacity_bytes)
        return true;
    size_t capacity_bytes = bytes > WINDOW_BYTES ? bytes : (size_t)1 << order_of(bytes);
    void *data = own_map(capacity_bytes);
    if (!data)
        return false;
    if (buffer->data)
        memcpy(data, buffer->data, buffer->capacity_bytes);
    own_release(buffer);
    *buffer = (struct own_buffer){data, capacity_bytes};
    return true;
}

void own_release(struct own_buffer *buffer)
{
    own_unmap(buffer->data, buffer->capacity_bytes);
    *buffer = (struct own_buffer){0};
}
