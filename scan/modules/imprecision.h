/* Why roots are being found or named less precisely than usual. No block is at risk, but garbage
 * may be kept and leaks missed, so the log, the counters and reports all pass this on. */
#pragma once

/* NULL if nothing is amiss. Any thread, at any time. */
const char *modules_imprecision(void);

/* Inside world_enter. Adds a reason that holds for the rest of the process's life. */
__attribute__((format(printf, 1, 2))) void imprecision_add(const char *format, ...);

/* Inside world_enter. Sets a constant reason that holds until the next call, or with NULL none. */
void imprecision_set_passing(const char *reason);
