#include "tools/genc/support/printable.h"

#include "tools/genc/support/memory.h"

#include <locale.h>
#include <stdbool.h>
#include <stdio.h>
#include <wchar.h>
#include <wctype.h>

/* These count as printable, but make a terminal or a browser reorder the text around them. */
static bool changes_direction(wchar_t character)
{
    return (character >= 0x202a && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

/* The length of the visible character at `text`, or 0. */
static size_t visible_bytes(const char *text, size_t available)
{
    static locale_t utf8;
    if (*text >= ' ' && *text <= '~')
        return 1;
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);

    locale_t previous = uselocale(utf8);
    wchar_t character;
    size_t length = mbrtowc(&character, text, available, &(mbstate_t){0});
    bool visible = length <= available && iswprint(character) && !changes_direction(character);
    uselocale(previous);
    return visible ? length : 0;
}

char *printable(const char *text)
{
    if (!text)
        return NULL;
    size_t available = strlen(text);
    char *copy = xmalloc(available * strlen("\\xNN") + 1);
    char *end = copy;
    while (available) {
        size_t length = visible_bytes(text, available);
        if (length) {
            end = mempcpy(end, text, length);
        } else {
            end += sprintf(end, "\\x%02x", (unsigned char)*text);
            length = 1;
        }
        text += length;
        available -= length;
    }
    *end++ = '\0';
    return xrealloc(copy, (size_t)(end - copy));
}
