#include "gc/collect/log.h"

#include "base/options.h"
#include "base/sys.h"
#include "base/text.h"
#include "gc/collect/counters.h"
#include "scan/descriptor.h"
#include "scan/tracker.h"
#include "scan/world.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { LINE_BYTES = 512, PATH_BYTES = OPTION_PATH_BYTES + 32 };

struct line {
    char text[LINE_BYTES];
    size_t length;
    long opened; /* what open returned */
};

static GENC_COLD void complain(long failure)
{
    static bool has_complained;
    if (has_complained)
        return;
    has_complained = true;
    char path[PATH_BYTES];
    options_expand_path(options.log, path, sizeof path);
    text_print(STDERR_FILENO, "genc: cannot open GENC_LOG=%s: %s\n", path,
               strerrordesc_np((int)-failure));
}

static void append(void *argument)
{
    struct line *line = argument;
    char path[PATH_BYTES];
    options_expand_path(options.log, path, sizeof path);
    line->opened =
        sys_call(SYS_openat, AT_FDCWD, path,
                 O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0600);
    if (line->opened < 0)
        return;
    sys_call(SYS_write, line->opened, line->text, line->length);
    sys_call(SYS_close, line->opened);
}

static void append_aside(void *line)
{
    if (!descriptor_aside(append, line))
        append(line);
}

/* The file is opened for each line. The program could replace a descriptor that stayed open, just
 * before a write, and the line would land in one of its own files. */
static void write_line(struct line *line)
{
    if (strcmp(options.log, "stderr") == 0)
        sys_call(SYS_write, STDERR_FILENO, line->text, line->length);
    else if (world_is_entered_here())
        append_aside(line);
    else if (world_enter(append_aside, line))
        append(line);
    if (line->opened < 0)
        complain(line->opened);
}

void log_line(const char *format, ...)
{
    if (!options.log[0])
        return;
    struct line line = {0};
    line.length = text_format(line.text, LINE_BYTES, "genc[%ld]: ", sys_call(SYS_getpid));
    va_list arguments;
    va_start(arguments, format);
    line.length +=
        text_vformat(line.text + line.length, LINE_BYTES - line.length, format, arguments);
    va_end(arguments);
    line.text[line.length++] = '\n';
    write_line(&line);
}

void log_cycle(const struct cycle_plan *plan, const struct cycle_result *result)
{
    if (!options.log[0])
        return;
    size_t number = counters.minor_cycles + counters.full_cycles + counters.skipped_cycles;
    if (result->skipped) {
        log_line("cycle=%zu cause=%s skipped=\"%s\" before=%zu pause_us=%zu", number, plan->cause,
                 result->skipped, result->before_bytes, result->longest_pause_ns / NS_PER_US);
        return;
    }
    const char *kind = !plan->facts.full ? "minor" : result->sliced ? "sliced" : "full";
    const char *tracker = tracker_name();
    const char *quote = strchr(tracker, ' ') ? "\"" : "";
    log_line("cycle=%zu cause=%s kind=%s before=%zu after=%zu pause_us=%zu total_us=%zu eden=%zu "
             "survivor=%zu old=%zu promoted=%zu tenure_age=%u lost=%zu reclaimed=%zu waiting=%zu "
             "held=%zu scanned=%zu roots=%zu scanner=%s tracker=%s%s%s%s%s%s",
             number, plan->cause, kind, result->before_bytes, counters.used_bytes,
             result->longest_pause_ns / NS_PER_US, result->total_ns / NS_PER_US,
             counters.eden_bytes, counters.survivor_bytes, counters.old_bytes,
             result->marked.promoted_bytes, plan->tenure_age, result->dead_bytes,
             result->reclaimed_bytes, counters.waiting_bytes, counters.held_bytes,
             result->marked.scanned_bytes, result->root_bytes, mark_scanner_name(), quote, tracker,
             quote, result->kept ? " kept=\"" : "", result->kept ? result->kept : "",
             result->kept ? "\"" : "");
}
