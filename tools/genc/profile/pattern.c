#include "tools/genc/profile/pattern.h"

#include "tools/genc/support/strings.h"

static bool pattern_matches(const char *pattern, const char *name)
{
    if (!name)
        return false;
    const char *end = name + strlen(name);
    bool anchored = *pattern == '^';
    for (pattern += anchored;; anchored = false) {
        size_t length = strcspn(pattern, "*$");
        size_t left = (size_t)(end - name);
        if (pattern[length] == '$')
            return (anchored ? left == length : left >= length) &&
                   memcmp(end - length, pattern, length) == 0;

        const char *found = memmem(name, left, pattern, length);
        if (!found || (anchored && found != name))
            return false;
        if (!pattern[length])
            return true;
        name = found + length;
        pattern += length + 1;
    }
}

bool pattern_is_operator_new(const struct location *location)
{
    const struct frame *frame = &location->frames.items[location->frames.count - 1];
    return frame->owner == OWNER_RUNTIME && string_starts(frame->function, "operator new");
}

bool pattern_matches_location(const char *pattern, const struct location *location)
{
    if (location->frames.items->startup)
        return false;
    if (pattern_is_operator_new(location))
        return pattern_matches(pattern, location->frames.items->function) ||
               pattern_matches(pattern, location->frames.items->linkage_name);
    ARRAY_EACH (frame, location->frames)
        if (pattern_matches(pattern, frame->function) || pattern_matches(pattern, frame->file) ||
            pattern_matches(pattern, frame->linkage_name))
            return true;
    return location->module && pattern_matches(pattern, location->module->path);
}

bool pattern_matches_allocator(const char *pattern, const struct location *location)
{
    return !pattern_is_operator_new(location) && pattern_matches(pattern, location->allocator);
}
