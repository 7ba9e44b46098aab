#include "tools/genc/profile/fingerprint.h"

#include "tools/genc/support/hash.h"
#include "tools/genc/symbols/lines.h"

static bool is_counted(enum owner owner, const char *short_name)
{
    return owner != OWNER_RUNTIME && !(short_name && strcmp(short_name, "_start") == 0);
}

static uint64_t hash_string(const char *text)
{
    return text ? hash_text(1, text, strlen(text)) : 0;
}

static bool is_first_time(struct fingerprint *print, uint64_t hash)
{
    ARRAY_EACH (earlier, print->seen)
        if (*earlier == hash)
            return false;
    ARRAY_PUSH(print->seen, hash);
    return true;
}

void fingerprint_add(struct fingerprint *print, const struct fingerprint_frame *frame)
{
    enum owner owner = owner_of(frame->module, frame->short_name, frame->file);
    if (!is_counted(owner, frame->short_name) || !frame->module)
        return;
    const char *module = basename(frame->module);
    uint64_t name = hash_string(frame->short_name);
    if (!frame->short_name && owner == OWNER_SYSTEM)
        name = hash_text(1, module, strcspn(module, "."));
    uint64_t place = frame->file ? hash_number(hash_string(frame->file), frame->line)
                                 : hash_number(hash_string(module), frame->offset);
    if (is_first_time(print, name))
        print->names = hash_number(print->names, name + 1);
    if (is_first_time(print, place))
        print->lines = hash_number(print->lines, place);
}

void fingerprint_finish(struct fingerprint *print)
{
    free(print->seen.items);
    *print = (struct fingerprint){.names = print->names, .lines = print->lines};
}

struct fingerprint fingerprint_of_site(const struct site *site)
{
    struct fingerprint print = {0};
    for (size_t i = 0; i < site->depth; i++) {
        const struct location *location = site->stack[i];
        const char *module = location->module ? location->module->path : NULL;
        ARRAY_EACH (frame, location->frames)
            fingerprint_add(&print,
                            &(struct fingerprint_frame){frame->short_name, frame->file, module,
                                                        frame->line, location->address});
    }
    fingerprint_finish(&print);
    return print;
}

/* 1 if no frame of it counts. */
static uint64_t code_of_location(const struct location *location)
{
    uint64_t hash = 1;
    ARRAY_EACH (frame, location->frames) {
        if (!is_counted(frame->owner, frame->short_name) || frame->startup || !location->module ||
            (frame->owner == OWNER_SYSTEM && frame->function))
            continue;
        uint64_t offset = location->address - (frame->function ? location->symbol_start : 0);
        hash = hash_number(hash, lines_hash(frame->file, frame->line) ?: offset);
    }
    return hash;
}

uint32_t fingerprint_code(const struct site *site)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < site->depth; i++) {
        struct location *location = site->stack[i];
        if (!location->code_hash)
            location->code_hash = code_of_location(location);
        bool is_repeat = false;
        for (size_t k = 0; k < i && !is_repeat; k++)
            is_repeat = site->stack[k] == location;
        if (!is_repeat && location->code_hash != 1)
            hash = hash_number(hash, location->code_hash);
    }
    return (uint32_t)hash;
}
