/* Asks a live process, and with --tree all its descendants as they are at that moment. */
#pragma once

#include "tools/genc/process/request.h"

void tree_cover_descendants(void);

/* Adds the answers, with `top`'s first. A descendant that cannot answer gets a stand-in, and `top`
 * itself fails. False if `top` has ended. Without --tree, says once that there are children. */
bool tree_ask(struct target top, const struct question *question, snapshots *answers);

/* The same for a pid, which must not end first. */
void tree_ask_pid(pid_t pid, const struct question *question, snapshots *answers);

/* Says what went wrong in each answer, and returns whether anything did. */
bool tree_report_failures(const snapshots *answers, const char *what);
