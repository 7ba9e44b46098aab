/* Telling names from data that happens to read as one. */
#pragma once

#include "gc/collect/names/name.h"

/* From a search's `found`. Slow, so ask only about blocks that nothing else keeps. */
enum name_weight name_weigh(const struct name *name);
