#include "gc/collect/names/text_names.h"

enum { HEX_DIGITS = 12, DECIMAL_DIGITS = 14, NO_DIGIT = 16 };

struct text {
    const struct view *view;
    uintptr_t first;
    size_t character_bytes;
};

static unsigned digit_at(const struct text *text, ptrdiff_t index)
{
    uintptr_t address = text->first + (uintptr_t)index * text->character_bytes;
    unsigned character = (unsigned)view_load(text->view, address, 1);
    if (character - '0' < 10)
        return character - '0';
    character = (character | 0x20) - 'a';
    return character < 6 ? character + 10 : NO_DIGIT;
}

/* `order` gives the place of each digit, from the most significant on. 0 if one is missing. */
static uintptr_t parse(const struct text *text, const int8_t *order, size_t count, unsigned base)
{
    uintptr_t value = 0;
    for (size_t i = 0; i < count; i++) {
        unsigned digit = digit_at(text, order[i]);
        if (digit >= base)
            return 0;
        value = value * base + digit;
    }
    return value;
}

/* In a long run of digits, such as a checksum, any few may look like an address. */
static bool is_delimited(const struct text *text, ptrdiff_t above, ptrdiff_t below, unsigned base)
{
    unsigned digit = digit_at(text, above);
    return (digit == 0 || digit >= base) && digit_at(text, below) >= base;
}

void text_names_decode(struct name_search *search, const struct view *view, uintptr_t at)
{
    static const int8_t forwards[DECIMAL_DIGITS] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13};
    static const int8_t by_bytes[HEX_DIGITS] = {0, 1, -2, -1, -4, -3, -6, -5, -8, -7, -10, -9};
    static const struct form {
        enum name_encoding encoding;
        const int8_t *order;
        uint8_t digit_count, base;
        int8_t above, below; /* the places just outside the most and least significant digits */
    } forms[] = {
        {NAME_HEX, forwards, HEX_DIGITS, 16, -1, HEX_DIGITS},
        {NAME_HEX, by_bytes, HEX_DIGITS, 16, 2, 1 - HEX_DIGITS},
        {NAME_DECIMAL, forwards, DECIMAL_DIGITS, 10, -1, DECIMAL_DIGITS},
    };
    uint64_t next = view_load(view, at + 1, 2);
    const struct text text = {view, at, next & UINT8_MAX ? 1 : next ? 2 : 4};
    if (digit_at(&text, 1) == NO_DIGIT)
        return;
    for (const struct form *form = forms; form < forms + GENC_COUNT(forms); form++) {
        /* Most candidates fail on their first three digits. */
        uintptr_t scale = form->base == 16 ? (uintptr_t)1 << 36 : 100000000000;
        uintptr_t least = parse(&text, form->order, 3, form->base) * scale;
        if (least >= heap_range().end || least + scale <= heap_range().start)
            continue;
        struct name name = {.encoding = form->encoding,
                            .address = parse(&text, form->order, form->digit_count, form->base),
                            .view = view,
                            .source = at,
                            .other_bits = is_delimited(&text, form->above, form->below, form->base)
                                              ? 0
                                              : NAME_MANY_BITS,
                            .relation = NAME_UNRELATED};
        name_offer(search, &name);
    }
}
