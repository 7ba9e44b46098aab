/* Gives a profile's locations their names. Only those that a result shows are looked up, and each
 * module's files are opened once for all of them. */
#pragma once

#include "tools/genc/profile/profile.h"

void names_want_location(struct location *location);
void names_want_site(const struct site *site);
/* Afterwards every wanted location has at least one frame. */
void names_resolve(struct profile *profile);

/* "libz.so.1+0x2a40", or the bare address of generated code. Valid until the next call. */
const char *names_offset(const struct location *location);
/* The frame's function, or failing that its offset. */
const char *names_function(const struct location *location, const struct frame *frame);
/* The same, with a C++ name cut short. */
const char *names_short(const struct location *location, const struct frame *frame);

struct named_frame {
    const struct location *location;
    const struct frame *frame;
};

/* Where to start reading: the innermost frame of the user's code that is not a wrapper of malloc,
 * or else the nearest thing to it. All NULL for an empty stack. */
struct named_frame names_own_frame(const struct site *site);
