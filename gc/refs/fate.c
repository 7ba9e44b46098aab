#include "gc/refs/fate.h"

const struct sweep_plan *fate_plan;
