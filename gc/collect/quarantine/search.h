/* A cycle's search for the names of blocks that no pointer keeps. It has the marker go over what is
 * black once more, and from then on search whatever it scans. So a sliced cycle's last stop sees
 * every name that was written or moved meanwhile, as it sees every pointer. Inside world_enter. */
#pragma once

#include "gc/collect/mark/mark.h"
#include "gc/collect/quarantine/quarantine.h"
#include "scan/roots/roots.h"

void search_begin(const struct quarantine_plan *plan, bool full);

/* These pages are being scanned again, so they may have gained names since the last search. */
void search_note_pages(struct range pages);

/* As a stop that may end the cycle begins: how to visit the roots. NULL as it ends. */
void search_expect_roots(const char *(*visit_roots)(root_visitor *visit));

/* Whenever what pointers reach is marked, and then until it is done. Searches the heap once in a
 * cycle, and the roots once in each such stop. */
enum mark_status search_step(uint64_t deadline_ns);
bool search_is_under_way(void);

/* Whether the roots have yet to be searched in this cycle, so that a loss proves nothing. */
bool search_awaits_roots(void);

/* World stopped, all else marked. Weighs what only many words together prove, and may cancel the
 * plan's reclaiming. Sets `*spares_more` if holding and this are to be repeated. */
enum mark_status search_conclude(struct quarantine_plan *plan, bool is_sliced, bool *spares_more);

/* World stopped, before that, and also in a cycle that does not search. Keeps what doubtful
 * pointers and names lead to, short of an endless list. */
enum mark_status search_keep_doubted(void);

const struct quarantine_findings *search_findings(void);
uint64_t search_spent_ns(void);
