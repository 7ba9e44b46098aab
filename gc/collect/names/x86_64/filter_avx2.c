#define FILTER_TARGET __attribute__((target("avx2,bmi,bmi2,popcnt")))
#define WIDTH 32

#include "gc/collect/names/x86_64/filter_types.h"

#include <sys/platform/x86.h>

#define LANES_8(matches) (uint64_t)(uint32_t) _mm256_movemask_epi8((__m256i)(matches))
#define LANES_32(matches) (uint32_t) _mm256_movemask_ps((__m256)(matches))
#define LANES_64(matches) (uint32_t) _mm256_movemask_pd((__m256d)(matches))
#define EQUAL(bits, a, b) LANES_##bits((a) == (b))
#define BELOW(bits, a, b) LANES_##bits((a) < (b))

#define earlier_word(before, now)                                                                  \
    (words_vector) _mm256_alignr_epi8(                                                             \
        (__m256i)(now), _mm256_permute2x128_si256((__m256i)(before), (__m256i)(now), 0x21), 8)
#define fold(bytes) (bytes_vector) _mm256_min_epu8((__m256i)(bytes), (__m256i) ~(bytes))
#define load_some(bytes, count)                                                                    \
    (words_vector)                                                                                 \
        _mm256_maskload_epi64((const void *)(bytes), (__m256i){0, 1, 2, 3} - (long long)(count))

FILTER_TARGET GENC_INLINE words_vector compress(words_vector words, uint32_t lanes)
{
    /* For each set of lanes, the numbers of their halves. */
    static const uint64_t orders[16] = {
        0,          0x0100,         0x0302,         0x03020100,        0x0504,     0x05040100,
        0x05040302, 0x050403020100, 0x0706,         0x07060100,        0x07060302, 0x070603020100,
        0x07060504, 0x070605040100, 0x070605040302, 0x0706050403020100};
    return (words_vector)_mm256_permutevar8x32_epi32(
        (__m256i)words, _mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)&orders[lanes])));
}

struct tables {
    __m256i nibbles[2][2];
};

FILTER_TARGET GENC_INLINE struct tables load_tables(const struct filter *filter)
{
    struct tables tables;
    for (size_t i = 0; i < 4; i++)
        tables.nibbles[i / 2][i % 2] = _mm256_broadcastsi128_si256(
            _mm_loadu_si128((const void *)filter->nibbles[i / 2][i % 2]));
    return tables;
}

FILTER_TARGET GENC_INLINE bytes_vector look_up(const struct tables *tables, size_t is_upper,
                                               bytes_vector folded)
{
    bytes_vector high = (bytes_vector)((words_vector)folded >> 4) & 15;
    return (bytes_vector)(_mm256_shuffle_epi8(tables->nibbles[is_upper][0], (__m256i)folded) &
                          _mm256_shuffle_epi8(tables->nibbles[is_upper][1], (__m256i)high));
}

#include "gc/collect/names/x86_64/filter_loop.h"

const struct filter_version *filter_for_cpu(size_t rank)
{
    if (!CPU_FEATURE_ACTIVE(AVX2) || !CPU_FEATURE_ACTIVE(BMI1) || !CPU_FEATURE_ACTIVE(BMI2))
        return NULL;
    const struct filter_version *const all[] = {filter_for_avx512(), &version};
    rank += !all[0];
    return rank < GENC_COUNT(all) ? all[rank] : NULL;
}
