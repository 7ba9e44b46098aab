#include "tools/genc/commands/publish.h"

#include "tools/genc/render/render.h"
#include "tools/genc/support/output.h"

bool publish_is_to_stderr(const struct settings *settings)
{
    return strcmp(settings->output, "/dev/stderr") == 0;
}

void publish_report(const struct settings *settings, const struct report *report)
{
    static void (*const writers[FORMATS])(FILE *, const struct report *) = {
        [FORMAT_TEXT] = text_write_report,
        [FORMAT_JSON] = json_write_report,
        [FORMAT_HTML] = html_write_report,
        [FORMAT_PPROF] = pprof_write_report,
    };
    enum format format = settings->format;
    if (format == FORMAT_TEXT && publish_is_to_stderr(settings) && !report_has_findings(report))
        return;
    if (format == FORMAT_HTML || format == FORMAT_PPROF)
        report_name_all_sites(report);
    FILE *out = output_open(settings->output);
    writers[format](out, report);
    output_close(out);
}
