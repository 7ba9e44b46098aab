#include "gc/collect/x86_64/scanners.h"

#include <immintrin.h>

#define SCANNER_TARGET __attribute__((target("avx512bw,bmi,bmi2")))

SCANNER_TARGET GENC_INLINE uint64_t match_bytes(const unsigned char *bytes, size_t size,
                                                unsigned char byte)
{
    __mmask64 valid = _bzhi_u64(UINT64_MAX, (unsigned)size);
    return _mm512_cmpeq_epi8_mask(_mm512_maskz_loadu_epi8(valid, bytes),
                                  _mm512_set1_epi8((char)byte));
}

#include "gc/collect/scanner_loop.h"

const struct scanner scanner_avx512 = {"avx512", scanner_drain, scanner_scan};
