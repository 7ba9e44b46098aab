/* Vectors of WIDTH bytes, for filter_loop.h and the files that include it. */
#pragma once

#include "base/compiler.h"
#include "gc/collect/names/filter.h"

#include <immintrin.h>

typedef uint8_t bytes_vector __attribute__((vector_size(WIDTH)));
typedef uint32_t halves_vector __attribute__((vector_size(WIDTH)));
typedef uint64_t words_vector __attribute__((vector_size(WIDTH)));

/* NULL if the CPU lacks the instructions. */
const struct filter_version *filter_for_avx512(void);
