/* The vector scanners of x86-64. */
#pragma once

#include "gc/collect/marker.h"

extern const struct scanner scanner_avx2, scanner_avx512;
