#define FILTER_TARGET                                                                              \
    __attribute__((target("avx512f,avx512bw,avx512dq,avx512vbmi,bmi,bmi2,popcnt")))
#define WIDTH 64

#include "gc/collect/names/x86_64/filter_types.h"

#include <sys/platform/x86.h>

#define EQUAL(bits, a, b) _mm512_cmpeq_epu##bits##_mask((__m512i)(a), (__m512i)(b))
#define BELOW(bits, a, b) _mm512_cmplt_epu##bits##_mask((__m512i)(a), (__m512i)(b))

#define earlier_word(before, now)                                                                  \
    (words_vector) _mm512_alignr_epi64((__m512i)(now), (__m512i)(before), 7)

#define fold(bytes) (bytes_vector) _mm512_min_epu8((__m512i)(bytes), (__m512i) ~(bytes))
#define load_some(bytes, count)                                                                    \
    (words_vector) _mm512_maskz_loadu_epi64((__mmask8)((1U << (count)) - 1), bytes)
#define compress(words, lanes)                                                                     \
    (words_vector) _mm512_mask_compress_epi64((__m512i)(words), (__mmask8)(lanes), (__m512i)(words))

struct tables {
    __m512i halves[2][2];
};

FILTER_TARGET GENC_INLINE struct tables load_tables(const struct filter *filter)
{
    struct tables tables;
    for (size_t i = 0; i < 4; i++)
        tables.halves[i / 2][i % 2] = _mm512_loadu_si512(filter->folded[i / 2] + i % 2 * WIDTH);
    return tables;
}

FILTER_TARGET GENC_INLINE bytes_vector look_up(const struct tables *tables, size_t is_upper,
                                               bytes_vector folded)
{
    return (bytes_vector)_mm512_permutex2var_epi8(tables->halves[is_upper][0], (__m512i)folded,
                                                  tables->halves[is_upper][1]);
}

#include "gc/collect/names/x86_64/filter_loop.h"

const struct filter_version *filter_for_avx512(void)
{
    bool usable = CPU_FEATURE_ACTIVE(AVX512F) && CPU_FEATURE_ACTIVE(AVX512BW) &&
                  CPU_FEATURE_ACTIVE(AVX512DQ) && CPU_FEATURE_ACTIVE(AVX512_VBMI);
    return usable ? &version : NULL;
}
