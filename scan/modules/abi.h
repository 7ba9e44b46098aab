/* What finding roots needs to know about the CPU's calling convention and object files. */
#pragma once

#include "base/cpu.h"

#include <stdbool.h>
#include <ucontext.h>

enum relocation {
    RELOCATION_UNKNOWN,
    RELOCATION_RELATIVE,
    RELOCATION_SYMBOL,
    RELOCATION_TLS_MODULE,
    RELOCATION_TLS_OFFSET,
};

#include "scan/modules/x86_64/abi.h"
