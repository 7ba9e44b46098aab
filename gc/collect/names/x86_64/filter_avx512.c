#define FILTER_TARGET                                                                              \
    __attribute__((target("avx512f,avx512bw,avx512dq,avx512vbmi,bmi,bmi2,popcnt")))
#define WIDTH 64

#include "gc/collect/names/x86_64/filter_types.h"

#include <sys/platform/x86.h>

#define EQUAL(bits, a, b) _mm512_cmpeq_epu##bits##_mask((__m512i)(a), (__m512i)(b))
#define BELOW(bits, a, b) _mm512_cmplt_epu##bits##_mask((__m512i)(a), (__m512i)(b))

#define earlier_word(before, now)                                                                  \
    (words_vector) _mm512_alignr_epi64((__m512i)(now), (__m512i)(before), 7)

FILTER_TARGET GENC_INLINE bytes_vector earlier_byte(bytes_vector before, bytes_vector now)
{
    return (bytes_vector)((words_vector)now << 8 | earlier_word(before, now) >> 56);
}

FILTER_TARGET GENC_INLINE bytes_vector look_up(const struct filter *filter, size_t is_upper,
                                               bytes_vector folded)
{
    const uint8_t *table = filter->folded[is_upper];
    return (bytes_vector)_mm512_permutex2var_epi8(_mm512_loadu_si512(table), (__m512i)folded,
                                                  _mm512_loadu_si512(table + WIDTH));
}

#include "gc/collect/names/x86_64/filter_loop.h"

filter_function *filter_for_avx512(void)
{
    bool usable = CPU_FEATURE_ACTIVE(AVX512F) && CPU_FEATURE_ACTIVE(AVX512BW) &&
                  CPU_FEATURE_ACTIVE(AVX512DQ) && CPU_FEATURE_ACTIVE(AVX512_VBMI);
    return usable ? filter_vectors : NULL;
}
