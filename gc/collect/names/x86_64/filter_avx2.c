#define FILTER_TARGET __attribute__((target("avx2,bmi,bmi2,popcnt")))
#define WIDTH 32

#include "gc/collect/names/x86_64/filter_types.h"

#include <sys/platform/x86.h>

#define LANES_8(matches) (uint64_t)(uint32_t) _mm256_movemask_epi8((__m256i)(matches))
#define LANES_32(matches) (uint32_t) _mm256_movemask_ps((__m256)(matches))
#define LANES_64(matches) (uint32_t) _mm256_movemask_pd((__m256d)(matches))
#define EQUAL(bits, a, b) LANES_##bits((a) == (b))
#define BELOW(bits, a, b) LANES_##bits((a) < (b))

#define EARLIER(before, now, bytes)                                                                \
    _mm256_alignr_epi8((__m256i)(now),                                                             \
                       _mm256_permute2x128_si256((__m256i)(before), (__m256i)(now), 0x21),         \
                       16 - (bytes))
#define earlier_word(before, now) (words_vector) EARLIER(before, now, 8)
#define earlier_byte(before, now) (bytes_vector) EARLIER(before, now, 1)

FILTER_TARGET GENC_INLINE bytes_vector look_up_nibble(const uint8_t table[16], bytes_vector nibbles)
{
    return (bytes_vector)_mm256_shuffle_epi8(
        _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)table)), (__m256i)(nibbles & 15));
}

FILTER_TARGET GENC_INLINE bytes_vector look_up(const struct filter *filter, size_t is_upper,
                                               bytes_vector folded)
{
    return look_up_nibble(filter->nibbles[is_upper][0], folded) &
           look_up_nibble(filter->nibbles[is_upper][1], (bytes_vector)((words_vector)folded >> 4));
}

#include "gc/collect/names/x86_64/filter_loop.h"

filter_function *filter_for_cpu(size_t rank)
{
    if (!CPU_FEATURE_ACTIVE(AVX2) || !CPU_FEATURE_ACTIVE(BMI1) || !CPU_FEATURE_ACTIVE(BMI2))
        return NULL;
    filter_function *const all[] = {filter_for_avx512(), filter_vectors};
    rank += !all[0];
    return rank < GENC_COUNT(all) ? all[rank] : NULL;
}
