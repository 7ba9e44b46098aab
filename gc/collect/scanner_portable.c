/* The scanner in plain C. */
#include "base/compiler.h"

#include <stddef.h>
#include <stdint.h>

#define SCANNER_TARGET

GENC_INLINE uint64_t match_bytes(const unsigned char *bytes, size_t size, unsigned char byte)
{
    uint64_t found = 0;
    for (size_t i = 0; i < size; i++)
        found |= (uint64_t)(bytes[i] == byte) << i;
    return found;
}

#include "gc/collect/scanner_loop.h"

const struct scanner scanner_portable = {"portable", scanner_drain, scanner_scan};
