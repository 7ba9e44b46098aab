/* GENC_VERIFY=1: audits that abort the process when they fail. Inside world_enter. */
#pragma once

#include "base/range.h"

/* World stopped. The tables agree with each other and with the side words. */
void verify_heap(void);

/* World stopped, marking complete. A fresh trace from the roots finds only black blocks. */
void verify_marks(void);

/* World stopped, as a copy of the process is made. Traces from the roots, and remembers what is
 * reachable. Once the copy's verdict is applied, none of that may be white. */
void verify_note_reachable(void);
void verify_verdict(void);

/* Remembers the contents of pages that have just been protected. */
void verify_note_protected(struct range pages);
