#include "gc/collect/log/log.h"

#include "base/options.h"
#include "base/sys.h"
#include "base/text.h"
#include "gc/collect/log/counters.h"
#include "gc/collect/log/logfile.h"
#include "gc/collect/quarantine/quarantine.h"
#include "scan/modules/imprecision.h"
#include "scan/roots/tracker.h"

#include <string.h>

enum { LINE_BYTES = 1024 };

void log_line(const char *format, ...)
{
    if (!options.log[0])
        return;
    char line[LINE_BYTES];
    size_t length = text_format(line, sizeof line, "genc[%ld]: ", sys_call(SYS_getpid));
    va_list arguments;
    va_start(arguments, format);
    length += text_vformat(line + length, sizeof line - length, format, arguments);
    va_end(arguments);
    line[length++] = '\n';
    logfile_write(line, length);
}

/* Three arguments for "%s%s%s": a field with a quoted text, or nothing if that is NULL. */
#define OPTIONAL_FIELD(name, text) (text) ? " " name "=\"" : "", (text) ?: "", (text) ? "\"" : ""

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
    const char *kind = !plan->facts.full ? "minor"
                       : result->cloned  ? "cloned"
                       : result->sliced  ? "sliced"
                                         : "full";
    const char *tracker = tracker_name();
    const char *quote = strchr(tracker, ' ') ? "\"" : "";
    const char *imprecision = modules_imprecision();
    struct quarantine_totals lost;
    quarantine_totals(&lost);
    log_line("cycle=%zu cause=%s kind=%s before=%zu after=%zu pause_us=%zu total_us=%zu "
             "search_us=%zu eden=%zu survivor=%zu old=%zu promoted=%zu tenure_age=%u lost=%zu "
             "reclaimed=%zu waiting=%zu held=%zu named=%zu scanned=%zu roots=%zu scanner=%s "
             "tracker=%s%s%s%s%s%s%s%s%s%s%s%s%s%s%s",
             number, plan->cause, kind, result->before_bytes, counters.used_bytes,
             result->longest_pause_ns / NS_PER_US, result->total_ns / NS_PER_US,
             result->search_ns / NS_PER_US, counters.eden_bytes, counters.survivor_bytes,
             counters.old_bytes, result->marked.promoted_bytes, plan->tenure_age,
             result->dead_bytes, result->reclaimed_bytes, lost.waiting_bytes, lost.held_bytes,
             lost.named_bytes, result->marked.scanned_bytes, result->root_bytes,
             mark_scanner_name(), quote, tracker, quote, OPTIONAL_FIELD("named_by", lost.named_by),
             OPTIONAL_FIELD("uncloned", result->uncloned), OPTIONAL_FIELD("kept", result->kept),
             OPTIONAL_FIELD("imprecise", imprecision));
}
