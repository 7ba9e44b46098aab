/* The suppressions that a program declares for LeakSanitizer, by defining functions. */
#pragma once

/* Inside world_enter, with no lock held: it calls those functions. Never NULL. */
const char *own_rules_get(void);
