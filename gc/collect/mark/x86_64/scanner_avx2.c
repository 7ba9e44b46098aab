/* The scanner for AVX2. AVX-512's masked loads measured slower, as they touch the next cache line.
 */
#include "base/compiler.h"

#include <immintrin.h>
#include <stdint.h>
#include <sys/platform/x86.h>

#define SCANNER_TARGET __attribute__((target("avx2,bmi,bmi2,lzcnt")))

SCANNER_TARGET GENC_INLINE uint64_t match_halves(__m256i low, __m256i high, unsigned char byte)
{
    __m256i wanted = _mm256_set1_epi8((char)byte);
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(low, wanted)) |
           (uint64_t)(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(high, wanted)) << 32;
}

SCANNER_TARGET GENC_INLINE uint64_t match_line(const unsigned char *bytes, unsigned char byte)
{
    const __m256i *halves = (const __m256i *)bytes;
    return match_halves(_mm256_loadu_si256(halves), _mm256_loadu_si256(halves + 1), byte);
}

SCANNER_TARGET GENC_INLINE uint64_t match_between(const unsigned char *bytes, unsigned char low,
                                                  unsigned char high)
{
    __m256i excess[2];
    for (size_t i = 0; i < 2; i++) {
        __m256i half = _mm256_loadu_si256((const __m256i *)bytes + i);
        excess[i] = _mm256_subs_epu8(_mm256_sub_epi8(half, _mm256_set1_epi8((char)low)),
                                     _mm256_set1_epi8((char)(high - low)));
    }
    return match_halves(excess[0], excess[1], 0);
}

/* A load past the end repeats the last granule, which is quicker than a branch on the size. */
SCANNER_TARGET GENC_INLINE uint64_t match_slot(const unsigned char *bytes, size_t size,
                                               unsigned char byte)
{
    size_t last = size - 16;
    return match_halves(
        _mm256_loadu2_m128i((const __m128i *)(bytes + GENC_MIN(last, 16)), (const __m128i *)bytes),
        _mm256_loadu2_m128i((const __m128i *)(bytes + last),
                            (const __m128i *)(bytes + GENC_MIN(last, 32))),
        byte);
}

#include "gc/collect/mark/scanner_loop.h"

const struct scanner *scanner_for_cpu(void)
{
    static const struct scanner avx2 = {"avx2", scanner_drain, scanner_scan};
    bool usable = CPU_FEATURE_ACTIVE(AVX2) && CPU_FEATURE_ACTIVE(BMI1) &&
                  CPU_FEATURE_ACTIVE(BMI2) && CPU_FEATURE_ACTIVE(LZCNT);
    return usable ? &avx2 : NULL;
}
