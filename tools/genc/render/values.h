/* The JSON values that the JSON results and the HTML page have in common. Each is a new reference.
 */
#pragma once

#include "tools/genc/profile/report.h"

#include <jansson.h>

/* Consumes `value`. */
void values_write(FILE *out, json_t *value, size_t flags);

/* Adds PREFIXbytes and PREFIXblocks to the object, and returns it. */
json_t *values_add_amount(json_t *object, const char *prefix, struct snapshot_amount amount);
json_t *values_site_id(const struct site *site);
json_t *values_hex(uint64_t number);

/* An array with an object for each of a named location's frames. */
json_t *values_frames(const struct location *location);
/* Everything in a report but its lists and bad frees. */
json_t *values_summary(const struct report *report);
json_t *values_process_name(const struct process *process);
/* Without its stacks. */
json_t *values_bad_free(const struct profile *profile, const struct bad_free_group *group);
/* The name of each kind of amount. */
extern const char *const values_amount_names[AMOUNT_KINDS];
