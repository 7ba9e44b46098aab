#include "tools/genc/symbols/shorten.h"

#include "tools/genc/support/bytes.h"
#include "tools/genc/support/strings.h"

#include <ctype.h>

enum { LONGEST_KEPT_LIST = 28 };

static void replace_all(char *text, const char *old, const char *shorter)
{
    for (char *at = text; (at = strstr(at, old));) {
        const char *rest = at + strlen(old);
        at = mempcpy(at, shorter, strlen(shorter));
        memmove(at, rest, strlen(rest) + 1);
    }
}

/* Of the bracketed list that `text` starts with, brackets included. */
static size_t list_length(const char *text)
{
    size_t length = 0;
    for (int depth = 0; text[length] && (depth || !length); length++)
        depth += !!strchr("<(", text[length]) - !!strchr(">)", text[length]);
    return length;
}

/* Of the name at `at`, if its brackets or blanks are part of it and not of the syntax; or 0. */
static size_t special_length(const char *name, const char *at)
{
    if (string_starts(at, "(anonymous namespace)"))
        return strlen("(anonymous namespace)");
    if (!string_starts(at, "operator") || (at > name && (isalnum(at[-1]) || at[-1] == '_')))
        return 0;
    const char *end = at + strlen("operator");
    end += string_starts(end, "()") ? 2 : strspn(end, "<>=-");
    return (size_t)(end - at) + (*end == ' ' ? strcspn(end, "<(") : 0);
}

char *shorten_name(const char *name)
{
    if (!name || !strpbrk(name, "<("))
        return name ? xstrdup(name) : NULL;
    char *plain = xstrdup(name);
    replace_all(plain, "std::__cxx11::", "std::");
    replace_all(plain, "std::__1::", "std::");
    replace_all(plain, "[abi:cxx11]", "");
    replace_all(plain, "std::basic_string<char, std::char_traits<char>, std::allocator<char> >",
                "std::string");

    bytes brief = {0};
    bool is_past_return_type = false;
    for (const char *at = plain; *at;) {
        size_t length = special_length(plain, at);
        if (length) {
            bytes_append(&brief, at, length);
        } else if (*at == '<' || *at == '(') {
            is_past_return_type |= *at == '(' && brief.count;
            length = list_length(at);
            const char *cut = length <= LONGEST_KEPT_LIST ? NULL : *at == '<' ? "<...>" : "(...)";
            bytes_append(&brief, cut ?: at, cut ? strlen(cut) : length);
        } else if (*at == ' ' && !is_past_return_type) {
            brief.count = 0;
        } else {
            ARRAY_PUSH(brief, *at);
        }
        at += length ?: 1;
    }
    ARRAY_PUSH(brief, '\0');
    free(plain);
    return brief.items;
}
