#include "base/section.h"

GENC_THREAD_LOCAL struct sections sections_here;
