#include "gc/collect/names/filter.h"

#include "base/compiler.h"

#include <immintrin.h>
#include <sys/platform/x86.h>

#define TARGET __attribute__((target("avx2,bmi,bmi2")))

/* For each byte, the positions at which it can be the lower and the upper byte. */
struct roles {
    __m256i lower[2], upper[2];
};

TARGET GENC_INLINE __m256i look_up(const uint8_t table[16], __m256i nibbles)
{
    return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)table)),
                               nibbles);
}

TARGET GENC_INLINE struct roles roles_of(const struct filter *filter, __m256i bytes)
{
    __m256i low = bytes & _mm256_set1_epi8(15);
    __m256i high = _mm256_srli_epi16(bytes, 4) & _mm256_set1_epi8(15);
    struct roles roles;
#pragma GCC unroll 2
    for (size_t inverted = 0; inverted < 2; inverted++) {
        roles.lower[inverted] = look_up(filter->nibbles[0][0][inverted], low) &
                                look_up(filter->nibbles[0][1][inverted], high);
        roles.upper[inverted] = look_up(filter->nibbles[1][0][inverted], low) &
                                look_up(filter->nibbles[1][1][inverted], high);
    }
    return roles;
}

/* Each byte of `now` gets the value of the one before it. */
TARGET GENC_INLINE __m256i previous(__m256i before, __m256i now)
{
    return _mm256_alignr_epi8(now, _mm256_permute2x128_si256(before, now, 0x21), 15);
}

TARGET GENC_INLINE uint32_t match_pairs(const struct roles *before, const struct roles *now)
{
    __m256i found = _mm256_setzero_si256();
#pragma GCC unroll 2
    for (size_t i = 0; i < 2; i++) {
        __m256i round = _mm256_srli_epi64(now->lower[i], 56);
        found |= (previous(before->lower[i], now->lower[i]) | round) & now->upper[i];
        found |= previous(before->upper[i], now->upper[i]) & now->lower[i];
    }
    return ~(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(found, _mm256_setzero_si256()));
}

TARGET GENC_INLINE uint32_t match_digit(const struct filter *filter, size_t place, __m256i bytes)
{
    char letter_case = place && filter->digits[0][1] > '9' ? 0x20 : 0;
    __m256i hex = _mm256_cmpeq_epi8(bytes | _mm256_set1_epi8(letter_case),
                                    _mm256_set1_epi8((char)filter->digits[0][place]));
    return (uint32_t)_mm256_movemask_epi8(
        hex | _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8((char)filter->digits[1][place])) |
        _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8((char)filter->digits[2][place])));
}

TARGET GENC_INLINE uint32_t word_bits(__m256i matches)
{
    return (uint32_t)_mm256_movemask_pd(_mm256_castsi256_pd(matches));
}

TARGET GENC_INLINE __m256i load(const unsigned char *bytes)
{
    return _mm256_loadu_si256((const void *)bytes);
}

TARGET static void filter_with_avx2(const struct filter *restrict filter,
                                    const unsigned char *bytes, uint64_t before, size_t count,
                                    struct filter_line *restrict out)
{
    const __m256i start = _mm256_set1_epi64x((long long)filter->bounds.start - 1);
    const __m256i end = _mm256_set1_epi64x((long long)filter->bounds.end);
    __m256i last = _mm256_set1_epi64x((long long)before);
    for (; count--; out++, bytes += FILTER_LINE_BYTES) {
        __builtin_prefetch(bytes + 2048);
        const __m256i halves[2] = {load(bytes), load(bytes + 32)};
        const __m256i earlier[2] = {
            _mm256_alignr_epi8(halves[0], _mm256_permute2x128_si256(last, halves[0], 0x21), 8),
            load(bytes + 24)};
        struct filter_line line = {0};
        uint32_t tiny = 0;
        uint32_t inside = 0;
#pragma GCC unroll 2
        for (size_t i = 0; i < 2; i++) {
            __m256i address = halves[i] & _mm256_set1_epi64x(((long long)1 << 48) - 1);
            __m256i holds = _mm256_cmpgt_epi64(address, start) & _mm256_cmpgt_epi64(end, address);
            inside |= word_bits(holds) << 4 * i;
            line.dull |= word_bits((holds & _mm256_cmpeq_epi64(address, halves[i])) |
                                   _mm256_cmpeq_epi64(halves[i], earlier[i]))
                         << 4 * i;
            tiny |= word_bits(
                        _mm256_cmpeq_epi64(_mm256_srli_epi64(halves[i], 4), _mm256_setzero_si256()))
                    << 4 * i;
        }
        line.words = (uint16_t)((tiny | inside | line.dull) ^ UINT8_MAX);
        line.tagged = (uint16_t)(inside & ~line.dull);
        /* A name may end in the first byte of a tiny word. */
        if (line.words || line.tagged || (tiny & 1 && bytes[0])) {
            struct roles roles = roles_of(filter, last);
#pragma GCC unroll 2
            for (size_t i = 0; i < 2; i++) {
                struct roles next = roles_of(filter, halves[i]);
                line.pairs |= (uint64_t)match_pairs(&roles, &next) << 32 * i;
                line.digits[0] |= (uint64_t)match_digit(filter, 0, halves[i]) << 32 * i;
                line.digits[1] |= (uint64_t)match_digit(filter, 1, halves[i]) << 32 * i;
                roles = next;
            }
        }
        last = halves[1];
        *out = line;
    }
}

filter_function *filter_for_cpu(void)
{
    bool usable = CPU_FEATURE_ACTIVE(AVX2) && CPU_FEATURE_ACTIVE(BMI1) && CPU_FEATURE_ACTIVE(BMI2);
    return usable ? filter_with_avx2 : NULL;
}
