/* The search for encoded pointers. docs/quarantine.md lists what it finds. It takes no lock and
 * uses no thread-local, so any marker may run it. */
#pragma once

#include "gc/collect/names/weigh.h"

/* Before searches, while none runs and whenever the heap may have grown. */
void names_prepare(void);

/* Reports whatever in the view reads as a name of a malloc block, other than a plain or tagged
 * pointer in an aligned word. */
void names_search(struct name_search *search, const struct view *view);

/* The same for runs of whole slots that are smaller than a page. The search has samples. */
void names_search_slots(struct name_search *search, const struct range *runs, size_t count);

/* The same for a view of the roots, with the world stopped. */
void names_search_root(struct name_search *search, const struct view *view);

/* A static phrase, such as "hex text". */
const char *name_encoding_text(enum name_encoding encoding);
