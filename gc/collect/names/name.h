/* A name is any other form in which a program keeps a block's address. This is what the search's
 * parts share; callers include names.h. */
#pragma once

#include "gc/heap/heap.h"
#include "scan/roots/memory.h"

#include <string.h>

enum name_encoding {
    NAME_SHIFTED,  /* or rotated, with any other bits beside it */
    NAME_DOUBLE,   /* a floating-point number */
    NAME_INVERTED, /* or negated */
    NAME_SWAPPED,  /* big-endian */
    NAME_SPLIT,    /* in two integers */
    NAME_HEX,
    NAME_DECIMAL,
    NAME_RELATIVE, /* to the word or the block that holds it */
    NAME_XOR_LIST,
    NAME_KEYED, /* XORed with, or offset from, a constant */
    NAME_ENCODINGS,
};

/* How unlikely it is that other data reads as the name. */
enum name_weight {
    NAME_IGNORED,  /* chance explains too many such */
    NAME_POSSIBLE, /* small integers or random data do so now and then */
    NAME_LIKELY,
    NAME_SURE,
};

enum { NAME_MANY_BITS = 64 };

/* So much of a block is taken for fields. The rest may be an array. */
enum { NAME_RECORD_BYTES = 256 };

/* How a small integer is combined with an address. */
enum name_relation {
    NAME_PLUS_BLOCK,
    NAME_PLUS_WORD,
    NAME_MINUS_BLOCK,
    NAME_MINUS_WORD,
    NAME_XOR_BLOCK,
    NAME_XOR_WORD,
    NAME_UNRELATED,
};

struct filter;

struct name {
    enum name_encoding encoding;
    struct block block; /* from malloc */
    uintptr_t address;  /* in the block */
    const struct view *view;
    const struct filter *filter; /* that it was read with, if it is made of the address's bits */
    uintptr_t source;    /* where the name's constant bits are, or its first byte if it has none */
    unsigned other_bits; /* in its container, neither padding nor the address's: 0, 1 or many */
    unsigned missing_bits; /* low ones that its container has no room for, as in a page number */
    bool is_inverted;      /* even if it is swapped too */
    bool is_constant;      /* it lies among the loader's tables or a module's constants */
    enum name_relation relation;
    size_t width_bytes; /* of a small integer */
    bool is_refuted;    /* most integers around it lead nowhere under that relation */
};

struct name_samples;

/* One thread's. */
struct name_search {
    void (*found)(struct name_search *search, const struct name *name);
    struct name_samples *samples; /* for the names that no single word proves; may be NULL */
    bool is_in_constants;
    bool is_in_named; /* blocks, or any others that no pointer reached before the search */
};

/* Reports `name` if its address lies in a malloc block. Returns whether it starts one, give or take
 * four tag bits. */
static inline bool name_offer(struct name_search *search, struct name *name)
{
    if (!block_find(name->address, &name->block) || word_site(*name->block.word) < SITE_MALLOC)
        return false;
    name->is_constant = search->is_in_constants;
    search->found(search, name);
    return name->address - name->block.start < GRANULE_BYTES;
}

/* More than the XOR of any two addresses in the heap, and than the heap's size. */
static inline uint64_t name_xor_limit(void)
{
    return (UINT64_MAX >> __builtin_clzl((heap_range().start ^ heap_range().end) | 1)) + 1;
}

static inline bool view_holds(const struct view *view, uintptr_t address, size_t bytes)
{
    return address - view->address < view->size && address + bytes <= view->address + view->size;
}

/* Up to eight bytes, with zeros for those outside the view. */
static inline uint64_t view_load(const struct view *view, uintptr_t address, size_t bytes)
{
    uint64_t value = 0;
    if (GENC_LIKELY(view_holds(view, address, bytes))) {
        memcpy(&value, view->bytes + (address - view->address), bytes);
        return value;
    }
    for (size_t i = 0; i < bytes; i++)
        if (view_holds(view, address + i, 1))
            value |= (uint64_t)view->bytes[address + i - view->address] << 8 * i;
    return value;
}
