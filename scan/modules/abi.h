/* What finding roots needs to know about the CPU's calling convention and object files. */
#pragma once

#include "base/cpu.h"

#include <stdbool.h>
#include <ucontext.h>

#include "scan/modules/x86_64/abi.h"
