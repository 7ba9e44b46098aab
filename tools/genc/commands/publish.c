#include "tools/genc/commands/publish.h"

#include "tools/genc/render/render.h"
#include "tools/genc/render/wording.h"
#include "tools/genc/support/fail.h"
#include "tools/genc/support/output.h"

#include <unistd.h>

static bool is_to_stderr(const struct settings *settings)
{
    return strcmp(settings->output, "/dev/stderr") == 0;
}

void publish_report(const struct settings *settings, const struct report *report)
{
    static void (*const writers[FORMATS])(FILE *, const struct report *) = {
        [FORMAT_TEXT] = text_write_report,   [FORMAT_JSON] = json_write_report,
        [FORMAT_HTML] = html_write_report,   [FORMAT_PPROF] = pprof_write_report,
        [FORMAT_SARIF] = sarif_write_report, [FORMAT_SUPPRESSIONS] = rules_write_report,
    };
    enum format format = settings->format;
    if (format == FORMAT_TEXT && is_to_stderr(settings) && report_is_empty(report))
        return;
    if (report->options->shows_all_sites)
        report_name_all_sites(report);
    if (!is_to_stderr(settings))
        warnings_tell(report->profile);
    FILE *out = output_open(settings->output);
    writers[format](out, report);
    output_close(out);
}

void publish_verdict(const struct settings *settings, const struct report *report)
{
    struct snapshot_amount lost = amount_lost(report->totals);
    bool is_in_sight = is_to_stderr(settings) || strcmp(settings->output, "-") == 0;
    if (report_is_empty(report) && isatty(STDERR_FILENO))
        notice("no %sleaks found", report->options->baseline.path ? "new " : "");
    else if (is_in_sight)
        return;
    else if (lost.blocks && !report->options->shows_usage)
        notice("lost %s%s%s; see %s", wording_amount(lost).text, *report->troubles ? "; " : "",
               report->troubles, settings->output);
    else if (*report->troubles)
        notice("%s; see %s", report->troubles, settings->output);
}
