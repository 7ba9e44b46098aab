/* The scanner in plain C. */
#include "base/compiler.h"

#include <stddef.h>
#include <stdint.h>

#define SCANNER_TARGET

GENC_INLINE uint64_t match(const unsigned char *bytes, size_t size, unsigned char low,
                           unsigned char high)
{
    uint64_t found = 0;
    for (size_t i = 0; i < size; i++)
        found |= (uint64_t)((unsigned char)(bytes[i] - low) <= high - low) << i;
    return found;
}

#define match_line(bytes, byte) match(bytes, 64, byte, byte)
#define match_between(bytes, low, high) match(bytes, 64, low, high)
#define match_slot(bytes, size, byte) match(bytes, size, byte, byte)

#include "gc/collect/mark/scanner_loop.h"

const struct scanner scanner_portable = {"portable", scanner_drain, scanner_scan};
