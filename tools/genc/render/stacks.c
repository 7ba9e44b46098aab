#include "tools/genc/render/stacks.h"

#include "tools/genc/profile/names.h"
#include "tools/genc/support/strings.h"
#include "tools/genc/support/units.h"

enum { TOP_CALLS = 3 };

struct stack_writer stacks_begin(FILE *out, const struct profile *profile)
{
    return (struct stack_writer){out, profile, XCNEWVEC(bool, profile->modules.count)};
}

void stacks_end(struct stack_writer *writer)
{
    bool any = false;
    ARRAY_EACH (module, writer->profile->modules) {
        if (!writer->lacks_lines[(*module)->index])
            continue;
        fprintf(writer->out, "%s    %s (build id %s)\n",
                any ? "" : "Modules with frames that lack debug information:\n", (*module)->path,
                *(*module)->build_id ? (*module)->build_id : "none");
        any = true;
    }
    if (any)
        fputc('\n', writer->out);
    free(writer->lacks_lines);
}

void stacks_write_frame(struct stack_writer *writer, const struct location *location,
                        const struct frame *frame)
{
    FILE *out = writer->out;
    fputs(names_short(location, frame), out);
    if (frame->file) {
        fputc(' ', out);
        fputs(frame->file, out);
        fputc(':', out);
        units_write(out, frame->line);
    } else if (frame->function) {
        fprintf(out, " (%s)", names_offset(location));
    }
    if (frame->inlined)
        fputs(" (inlined)", out);
    if (!frame->file && !frame->startup && location->module)
        writer->lacks_lines[location->module->index] = true;
    fputc('\n', out);
}

static bool is_cpp_library(const struct frame *frame)
{
    return frame && frame->owner == OWNER_RUNTIME && frame->short_name &&
           (strstr(frame->short_name, "::") || string_starts(frame->short_name, "operator new"));
}

static const struct frame *caller_of(const struct site *site, size_t depth,
                                     const struct frame *frame)
{
    if (frame->inlined)
        return frame + 1;
    return depth + 1 < site->depth ? site->stack[depth + 1]->frames.items : NULL;
}

/* Of a run of the C++ library's frames, only the outermost is shown: the one that the program
 * called. The numbers show the gap. */
static void write_frames(struct stack_writer *writer, const struct site *site, const char *indent,
                         size_t calls)
{
    FILE *out = writer->out;
    if (!site->depth)
        fprintf(out, "%s  no stack was recorded; start the program with genc run --stacks all\n",
                indent);
    const struct frame *own = names_own_frame(site).frame;
    size_t number = 0, shown_calls = 0;
    for (size_t i = 0; i < site->depth && shown_calls < calls; i++) {
        bool is_shown = false;
        ARRAY_EACH (frame, site->stack[i]->frames) {
            if (frame->startup && calls < SIZE_MAX)
                return;
            if (!is_cpp_library(frame) || !is_cpp_library(caller_of(site, i, frame))) {
                fputs(indent, out);
                fputs(frame == own && number ? "> #" : "  #", out);
                units_write(out, number);
                fputc(' ', out);
                stacks_write_frame(writer, site->stack[i], frame);
                is_shown = true;
            }
            own = frame == own ? NULL : own;
            number++;
        }
        shown_calls += is_shown;
    }
}

void stacks_write(struct stack_writer *writer, const struct site *site)
{
    write_frames(writer, site, "  ", SIZE_MAX);
}

void stacks_write_top(struct stack_writer *writer, const struct site *site)
{
    write_frames(writer, site, "       ", TOP_CALLS);
}
