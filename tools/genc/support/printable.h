/* Every name from outside passes through here once, so that no renderer meets a control character
 * or broken UTF-8. */
#pragma once

/* A copy for the caller to free, with \xNN for each byte that is not part of a visible character.
 * NULL gives NULL. */
char *printable(const char *text);
