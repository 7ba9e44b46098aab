/* Selects the CPU's primitives. All CPU-specific code lives in folders named after the CPU. */
#pragma once

#ifdef __x86_64__
#include "base/x86_64/cpu.h"
#else
#error "genc supports x86-64 only"
#endif
