/* Whether any other thread of the process can run. Opens no file. */
#pragma once

#include <stdbool.h>

/* How many threads the kernel counts, a zombie leader included, or a negative errno. */
long alone_count_threads(void);

/* Whether there are several. Without /proc it takes libc's word, which misses a raw clone. */
bool alone_has_threads(void);

/* Whether it is certain that no other thread runs. */
bool alone_is_certain(void);

/* Inside world_enter. While this is set, the answer above is yes without asking the kernel. */
void alone_set_certain(bool certain);
