/* Following the kernel's AIO requests from io_submit to their events (scan/roots/passed.h). */
#pragma once

#include <stdint.h>

/* Any thread. After io_setup has made `context`, and before io_destroy. */
void aio_note_setup(uintptr_t context);
void aio_note_destroy(uintptr_t context);

/* Any thread. Before io_submit, and after it for those of `requests` that it did not take. */
void aio_note_submit(uintptr_t context, uintptr_t requests, long count);
void aio_note_refused(uintptr_t context, uintptr_t requests, long count);

/* World stopped, passed_lock held. Closes the requests that have ended. Returns why some may be in
 * flight unrecorded, or NULL. */
const char *aio_review(void);
