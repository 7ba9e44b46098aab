/* Results in each format. Write errors are left in the stream. */
#pragma once

#include "tools/genc/profile/growth.h"
#include "tools/genc/profile/report.h"
#include "tools/genc/profile/retention.h"

#include <stdio.h>

void text_write_report(FILE *out, const struct report *report);
void text_write_growth(FILE *out, const struct growth *growth);
void text_write_retention(FILE *out, const struct retention *retention);

void json_write_report(FILE *out, const struct report *report);
void json_write_growth(FILE *out, const struct growth *growth);
void json_write_retention(FILE *out, const struct retention *retention);

void sarif_write_report(FILE *out, const struct report *report);
void rules_write_report(FILE *out, const struct report *report);

/* These show reachable blocks too, so report_name_all_sites() comes first. */
void html_write_report(FILE *out, const struct report *report);
void pprof_write_report(FILE *out, const struct report *report);

void counters_write_heading(FILE *out);
/* These pass over the stand-ins for processes that did not answer. */
void counters_write_rows(FILE *out, const snapshots *all);
/* What the heap is made of, and why lost memory is kept. */
void counters_write_notes(FILE *out, const snapshots *all);
void counters_write_json(FILE *out, const snapshots *all);
void counters_write_prometheus(FILE *out, const snapshots *all);
