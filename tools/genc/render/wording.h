/* The phrases that several formats have in common. Strings are for the caller to free. */
#pragma once

#include "tools/genc/profile/report.h"
#include "tools/genc/support/units.h"

struct words wording_amount(struct snapshot_amount amount);

/* "Direct leak of 700 bytes in 7 blocks" */
char *wording_entry(const struct entry *entry);
/* "Double free, 2 times" */
char *wording_bad_free(const struct bad_free_group *group);

/* "parser_test (pid 41, 45), server (pid 50)". The only process of a report needs no pid. */
char *wording_processes(const process_list *processes);
char *wording_entry_processes(const struct profile *profile, const struct entry *entry);
char *wording_bad_free_processes(const struct profile *profile, const struct bad_free_group *group);
/* "make, sh, gcc" */
char *wording_left_out_programs(const struct profile *profile);
