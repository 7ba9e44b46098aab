/* LeakSanitizer's patterns: found anywhere in a name, with * for any text, and ^ and $ for the
 * name's start and end. */
#pragma once

#include "tools/genc/profile/profile.h"

/* Tries the module's path and each frame's function and file. The location must be named. The
 * frames below main() never match, or leak:libc.so would hide every leak. The C++
 * library's operator new matches by its name alone, since LeakSanitizer replaces it. */
bool pattern_matches_location(const char *pattern, const struct location *location);
bool pattern_is_operator_new(const struct location *location);

/* Tries the function of the malloc family that the location calls, which is LeakSanitizer's first
 * frame unless that is operator new. */
bool pattern_matches_allocator(const char *pattern, const struct location *location);
