/* Writes a report where and how the settings ask. */
#pragma once

#include "tools/genc/commands/cli.h"
#include "tools/genc/profile/report.h"

/* Text for standard error is left out when there is nothing to report. */
void publish_report(const struct settings *settings, const struct report *report);

bool publish_is_to_stderr(const struct settings *settings);
