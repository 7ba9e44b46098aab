#include "tools/genc/profile/names.h"

#include "tools/genc/support/fail.h"
#include "tools/genc/support/progress.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

void names_want_location(struct location *location)
{
    if (!location || location->is_wanted)
        return;
    location->is_wanted = true;
    if (location->module)
        ARRAY_PUSH(location->module->unnamed, location);
    else
        ARRAY_PUSH(location->frames, (struct frame){0});
}

void names_want_site(const struct site *site)
{
    for (size_t i = 0; i < site->depth; i++)
        names_want_location(site->stack[i]);
}

static void name_location(struct symbols *symbols, struct location *location)
{
    location->variable_start = location->address;
    if (location->is_data) {
        char *name = symbols_name_data(symbols, location->address, &location->variable_start);
        ARRAY_PUSH(location->frames, (struct frame){.function = name});
    } else {
        symbols_name_code(symbols, location->address, &location->frames);
    }
}

/* A stripped program has no name for _start, nor a stripped C library for the function that calls
 * main(). Both are known by the named start-up frame between them. */
static void mark_nameless_startup(const struct site *site)
{
    if (site->depth < 3)
        return;
    struct location *const *last = &site->stack[site->depth - 3];
    for (int i = 0; i < 3; i++)
        if (!last[i]->frames.count)
            return;
    const struct frame *middle = last[1]->frames.items;
    if (!middle->startup || strcmp(middle->function, "__libc_start_main") != 0)
        return;
    last[2]->frames.items->startup = true;
    if (last[0]->module == last[1]->module && !last[0]->frames.items->function)
        last[0]->frames.items->startup = true;
}

void names_resolve(struct profile *profile)
{
    size_t done = 0, total = 0;
    ARRAY_EACH (module, profile->modules)
        total += (*module)->unnamed.count;

    ARRAY_EACH (item, profile->modules) {
        struct module *module = *item;
        if (!module->unnamed.count)
            continue;
        struct symbols *symbols = symbols_open(module->raw_path, module->build_id);
        if (!symbols_found_files(symbols) && module->raw_path[0] == '/')
            notice("%s is missing or has been rebuilt, so its frames have no names; "
                   "--debug-dir can point to a copy",
                   module->raw_path);
        ARRAY_EACH (location, module->unnamed) {
            progress_show("naming frames", done++, total);
            name_location(symbols, *location);
        }
        symbols_close(symbols);
        module->unnamed.count = 0;
    }
    ARRAY_EACH (site, profile->sites)
        mark_nameless_startup(*site);
}

const char *names_offset(const struct location *location)
{
    static char text[sizeof "\\xNN" * NAME_MAX];
    if (location->module)
        snprintf(text, sizeof text, "%s+0x%" PRIx64, basename(location->module->path),
                 location->address);
    else
        snprintf(text, sizeof text, "0x%" PRIx64, location->address);
    return text;
}

const char *names_function(const struct location *location, const struct frame *frame)
{
    return frame->function ? frame->function : names_offset(location);
}
