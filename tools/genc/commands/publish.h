/* Writes a report where and how the settings ask. */
#pragma once

#include "tools/genc/commands/cli.h"
#include "tools/genc/profile/report.h"

/* Text for standard error is left out when there is nothing to report. */
void publish_report(const struct settings *settings, const struct report *report);

/* A line on standard error, since a report that went to a file would otherwise pass unnoticed. */
void publish_verdict(const struct settings *settings, const struct report *report);
