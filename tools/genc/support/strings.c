#include "tools/genc/support/strings.h"

/* Editors and web pages leave these around text. */
static const char *const blanks[] = {" ", "\t", "\f", "\v", "\u00a0", "\u200b", "\ufeff", NULL};

bool string_starts_any(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (string_starts(text, *prefixes))
            return true;
    return false;
}

/* The length of the blank that `text` starts with, or ends with. */
static size_t blank_bytes(const char *text, size_t length, bool at_end)
{
    for (const char *const *blank = blanks; *blank; blank++) {
        size_t count = strlen(*blank);
        if (count <= length && memcmp(at_end ? text + length - count : text, *blank, count) == 0)
            return count;
    }
    return 0;
}

char *string_trim(char *text)
{
    size_t length = strlen(text), count;
    while ((count = blank_bytes(text, length, true)))
        length -= count;
    text[length] = '\0';
    for (; (count = blank_bytes(text, length, false)); length -= count)
        text += count;
    return text;
}

char *string_take_line(char **rest)
{
    char *line = *rest;
    if (!*line)
        return NULL;
    char *end = line + strcspn(line, "\r\n");
    *rest = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
    *end = '\0';
    return line;
}
