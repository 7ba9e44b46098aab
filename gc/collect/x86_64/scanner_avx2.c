/* The scanner for AVX2. AVX-512's masked loads measured slower, as they touch the next cache line.
 */
#include "base/compiler.h"

#include <immintrin.h>
#include <stdint.h>
#include <sys/platform/x86.h>

#define SCANNER_TARGET __attribute__((target("avx2,bmi,bmi2,lzcnt")))

/* Two loads cover any size from one load's width to twice that, by overlapping. */
SCANNER_TARGET GENC_INLINE uint64_t match_bytes(const unsigned char *bytes, size_t size,
                                                unsigned char byte)
{
    __m256i wanted = _mm256_set1_epi8((char)byte);
    if (size > 32) {
        __m256i low = _mm256_loadu_si256((const __m256i *)bytes);
        __m256i high = _mm256_loadu_si256((const __m256i *)(bytes + size - 32));
        return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(low, wanted)) |
               (uint64_t)(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(high, wanted))
                   << (size - 32);
    }
    if (GENC_LIKELY(size >= 16)) {
        __m256i both =
            _mm256_loadu2_m128i((const __m128i *)(bytes + size - 16), (const __m128i *)bytes);
        uint32_t found = (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(both, wanted));
        return (found & UINT16_MAX) | (found >> 16) << (size - 16);
    }
    uint64_t found = 0;
    while (size-- > 0)
        found = found << 1 | (bytes[size] == byte);
    return found;
}

#include "gc/collect/scanner_loop.h"

const struct scanner *scanner_for_cpu(void)
{
    static const struct scanner avx2 = {"avx2", scanner_drain, scanner_scan};
    bool usable = CPU_FEATURE_ACTIVE(AVX2) && CPU_FEATURE_ACTIVE(BMI1) &&
                  CPU_FEATURE_ACTIVE(BMI2) && CPU_FEATURE_ACTIVE(LZCNT);
    return usable ? &avx2 : NULL;
}
