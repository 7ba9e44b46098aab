#include "codecs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static unsigned amount;
static uint64_t key, base;

static uint64_t rotate_left(uint64_t word, unsigned count)
{
    return word << (count & 63) | word >> (-count & 63);
}

/* `a` is the address, `n` is the name, and `at` is where that is kept. */
#define INTEGER_CODECS(X)                                                                          \
    X(plain, uint64_t, a, n)                                                                       \
    X(fixnum, uint64_t, a << 1 | 1, n >> 1)                                                        \
    X(packed, uint64_t, a >> 4 << 21 | 77, n >> 21 << 4)                                           \
    X(nan_box, uint64_t, a | 0x1ffffULL << 47, n << 17 >> 17)                                      \
    X(digits, uint64_t, (a & 0x3fffffff) | a >> 30 << 32, (n & 0x3fffffff) | n >> 32 << 30)        \
    X(halves, uint64_t, rotate_left(a, 32), rotate_left(n, 32))                                    \
    X(inverted, uint64_t, ~a, ~n)                                                                  \
    X(negated, uint64_t, -a, -n)                                                                   \
    X(big_endian, uint64_t, __builtin_bswap64(a), __builtin_bswap64(n))                            \
    X(number, double, a, n)                                                                        \
    X(right, uint64_t, a >> amount % 5, n << amount % 5)                                           \
    X(rotated, uint64_t, rotate_left(a, amount), rotate_left(n, -amount))                          \
    X(tagged, uint64_t, rotate_left(a | key << 47, amount), rotate_left(n, -amount) << 17 >> 17)   \
    X(counted, uint64_t, a << 16 | (a * key) >> 48, n >> 16)                                       \
    X(keyed, uint64_t, a ^ key, n ^ key)                                                           \
    X(small_key, uint64_t, a ^ (key >> 32 | 1U << 31), n ^ (key >> 32 | 1U << 31))                 \
    X(byte_key, uint64_t, a ^ 0x5555555555555555U, n ^ 0x5555555555555555U)                        \
    X(mangled, uint64_t, rotate_left(a ^ key, 17), rotate_left(n, 47) ^ key)                       \
    X(plus_key, uint64_t, a + key, n - key)                                                        \
    X(key_minus, uint64_t, key - a, key - n)                                                       \
    X(from_base, uint64_t, a - base, n + base)                                                     \
    X(from_base32, int32_t, a - base, n + base)                                                    \
    X(scaled32, int32_t, (int64_t)(a - base) >> amount % 5, n * (1L << amount % 5) + base)         \
    X(low_half, uint32_t, a, base + (int32_t)(n - base))                                           \
    X(from_self, uint64_t, a - at, n + at)                                                         \
    X(from_self32, int32_t, a - at, n + at)                                                        \
    X(scaled_self32, int32_t, (int64_t)(a - at) / 4, n * 4L + at)                                  \
    X(self_minus, uint64_t, at - a, at - n)                                                        \
    X(xor_self, uint64_t, a ^ at, n ^ at)                                                          \
    X(safe_link, uint64_t, a ^ at >> 12, n ^ at >> 12)

#define DEFINE_INTEGER(title, type, encoded, decoded)                                              \
    static void title##_encode(void *name, uintptr_t a)                                            \
    {                                                                                              \
        __attribute__((unused)) uintptr_t at = (uintptr_t)name;                                    \
        type n = (type)(encoded);                                                                  \
        memcpy(name, &n, sizeof n);                                                                \
    }                                                                                              \
    static uintptr_t title##_decode(const void *name)                                              \
    {                                                                                              \
        __attribute__((unused)) uintptr_t at = (uintptr_t)name;                                    \
        type n;                                                                                    \
        memcpy(&n, name, sizeof n);                                                                \
        return (uintptr_t)(decoded);                                                               \
    }
INTEGER_CODECS(DEFINE_INTEGER)

/* The format, the length of what precedes the number, its base, and what is done to the address. */
#define TEXT_CODECS(X)                                                                             \
    X(hex, "h0x%lx", 1, 16, )                                                                      \
    X(upper_hex, "%lX", 0, 16, )                                                                   \
    X(padded_hex, "%016lx", 0, 16, )                                                               \
    X(swig, "_%016lx_p_Foo", 1, 16, __builtin_bswap64)                                             \
    X(decimal, "%lu", 0, 10, )                                                                     \
    X(padded_decimal, "%020lu", 0, 10, )

#define DEFINE_TEXT(title, format, prefix_bytes, radix, turn)                                      \
    static void title##_encode(void *name, uintptr_t address)                                      \
    {                                                                                              \
        sprintf(name, format, turn(address));                                                      \
    }                                                                                              \
    static uintptr_t title##_decode(const void *name)                                              \
    {                                                                                              \
        return turn(strtoul((const char *)name + (prefix_bytes), NULL, radix));                    \
    }
TEXT_CODECS(DEFINE_TEXT)

static void xor_list_append(__attribute__((unused)) uintptr_t *first, uintptr_t *last,
                            uintptr_t *fresh)
{
    *last ^= (uintptr_t)fresh;
    *fresh = (uintptr_t)last;
}

static void xor_ring_append(uintptr_t *first, uintptr_t *last, uintptr_t *fresh)
{
    *last ^= (uintptr_t)first ^ (uintptr_t)fresh;
    *first ^= (uintptr_t)last ^ (uintptr_t)fresh;
    *fresh = (uintptr_t)last ^ (uintptr_t)first;
}

static uintptr_t xor_follow(uintptr_t before, const uintptr_t *here)
{
    return *here ^ before;
}

static void offset_list_append(__attribute__((unused)) uintptr_t *first, uintptr_t *last,
                               uintptr_t *fresh)
{
    *last = (uintptr_t)fresh - (uintptr_t)last;
}

static uintptr_t offset_follow(__attribute__((unused)) uintptr_t before, const uintptr_t *here)
{
    return (uintptr_t)here + *here;
}

#define LIST_INTEGER(title, type, ...)                                                             \
    {#title, sizeof(type), title##_encode, title##_decode, NULL, NULL},
#define LIST_TEXT(title, ...) {#title, 24, title##_encode, title##_decode, NULL, NULL},

const struct codec *codec_open(const char *title, unsigned new_amount, uint64_t new_key)
{
    static const struct codec codecs[] = {
        {"xor_list", 0, NULL, NULL, xor_list_append, xor_follow},
        {"xor_ring", 0, NULL, NULL, xor_ring_append, xor_follow},
        {"offset_list", 0, NULL, NULL, offset_list_append, offset_follow},
        INTEGER_CODECS(LIST_INTEGER) TEXT_CODECS(LIST_TEXT)};
    amount = new_amount;
    key = new_key;
    base = (uintptr_t)malloc(1);
    for (size_t i = 0; i < sizeof codecs / sizeof *codecs; i++)
        if (!strcmp(title, codecs[i].title))
            return &codecs[i];
    return NULL;
}
