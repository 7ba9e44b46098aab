/* Small questions about strings, and the lines of a file as editors save them. */
#pragma once

#include <stdbool.h>
#include <string.h>

/* NULL starts with nothing. */
static inline bool string_starts(const char *text, const char *prefix)
{
    return text && strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool string_ends(const char *text, const char *suffix)
{
    size_t length = strlen(text), count = strlen(suffix);
    return count <= length && strcmp(text + length - count, suffix) == 0;
}

/* `prefixes` ends in NULL. */
bool string_starts_any(const char *text, const char *const *prefixes);

/* Cuts off blanks, no-break spaces and byte order marks, in place. */
char *string_trim(char *text);
/* Cuts the next line off `*rest`, whichever way it ends. NULL after the last. */
char *string_take_line(char **rest);
