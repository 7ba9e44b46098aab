#include "gc/collect/x86_64/scanners.h"

#include "base/options.h"

#include <sys/platform/x86.h>

const struct scanner *scanner_for_cpu(void)
{
    if (options.scanner == SCANNER_PORTABLE || !CPU_FEATURE_ACTIVE(BMI2))
        return NULL;
    if (options.scanner == SCANNER_AUTO && CPU_FEATURE_ACTIVE(AVX512BW))
        return &scanner_avx512;
    return CPU_FEATURE_ACTIVE(AVX2) ? &scanner_avx2 : NULL;
}
