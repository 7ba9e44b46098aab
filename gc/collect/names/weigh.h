/* Telling names from data that happens to read as one. */
#pragma once

#include "gc/collect/names/name.h"

/* From a search's `found`. Slow, so ask only about blocks that nothing else keeps. */
enum name_weight name_weigh(const struct name *name);

/* It names its block only because that happens to start at a round address, as some counter in any
 * large heap does. Or it must be both turned and cut out of other bits, as one in most texts is. */
bool name_is_feeble(const struct name *name);
