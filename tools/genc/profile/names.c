#include "tools/genc/profile/names.h"

#include "tools/genc/support/fail.h"
#include "tools/genc/support/progress.h"
#include "tools/genc/support/strings.h"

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
        ARRAY_PUSH(location->frames, (struct frame){.owner = OWNER_SYSTEM});
}

void names_want_site(const struct site *site)
{
    for (size_t i = 0; i < site->depth; i++)
        names_want_location(site->stack[i]);
}

static void name_location(struct symbols *symbols, struct location *location)
{
    location->symbol_start = location->address;
    if (location->is_data) {
        char *name = symbols_name_data(symbols, location->address, &location->symbol_start);
        ARRAY_PUSH(location->frames, (struct frame){.function = name});
    } else {
        symbols_name_code(symbols, location->address, &location->frames, &location->symbol_start);
        location->allocator = symbols_name_allocator(symbols, location->address);
    }
}

static bool is_nameless_in_libc(const struct location *location)
{
    return location->module && !location->frames.items->function &&
           string_starts(basename(location->module->path), "libc.so");
}

/* A stripped program has no name for _start, nor a stripped C library for the functions that call
 * main() and start a thread. The first two are known by the named frame between them, and a
 * thread's by being the last two of a stack. */
static void mark_nameless_startup(const struct site *site)
{
    if (site->depth < 3)
        return;
    struct location *const *last = &site->stack[site->depth - 3];
    for (int i = 0; i < 3; i++)
        if (!last[i]->frames.count)
            return;
    struct frame *middle = last[1]->frames.items;
    if (string_starts(middle->function, "__libc_start_main")) {
        last[2]->frames.items->startup = true;
        last[0]->frames.items->startup |= is_nameless_in_libc(last[0]);
    } else if (is_nameless_in_libc(last[1]) && is_nameless_in_libc(last[2]) &&
               last[0]->module != last[1]->module) {
        middle->startup = last[2]->frames.items->startup = true;
    }
}

void names_resolve(struct profile *profile)
{
    size_t done = 0, total = 0;
    ARRAY_EACH (module, profile->modules)
        total += (*module)->unnamed.count;
    if (!total)
        return;

    ARRAY_EACH (item, profile->modules) {
        struct module *module = *item;
        if (!module->unnamed.count)
            continue;
        struct symbols *symbols = symbols_open(module->raw_path, module->build_id, module->loading);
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

const char *names_short(const struct location *location, const struct frame *frame)
{
    return frame->short_name ? frame->short_name : names_offset(location);
}

struct named_frame names_own_frame(const struct site *site)
{
    struct named_frame best = {0};
    int best_rank = INT_MAX;
    for (size_t i = 0; i < site->depth && best_rank; i++) {
        ARRAY_EACH (frame, site->stack[i]->frames) {
            int rank = 2 * (int)frame->owner + owner_is_allocator(frame->short_name);
            if (rank < best_rank && (!frame->startup || !best.frame)) {
                best = (struct named_frame){site->stack[i], frame};
                best_rank = rank;
            }
        }
    }
    return best;
}
