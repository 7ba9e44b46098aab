/* LeakSanitizer's calls, for programs that look for them or link with -lgenc. Libraries such as
 * GLib make them whenever they exist, so they do nothing unless leaks are being looked for. */
#include "gc/observe/leak_check.h"
#include "gc/observe/record/ignore.h"
#include "gc/observe/record/record.h"
#include "gc/observe/triggers.h"

#include <errno.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the names of <sanitizer/lsan_interface.h> */
void __lsan_disable(void);
void __lsan_enable(void);
void __lsan_ignore_object(const void *pointer);
void __lsan_register_root_region(const void *start, size_t bytes);
void __lsan_unregister_root_region(const void *start, size_t bytes);
void __lsan_do_leak_check(void);
int __lsan_do_recoverable_leak_check(void);

GENC_EXPORT void __lsan_disable(void)
{
    record_ignore_allocations(true);
}

GENC_EXPORT void __lsan_enable(void)
{
    record_ignore_allocations(false);
}

GENC_EXPORT void __lsan_ignore_object(const void *pointer)
{
    int program_errno = errno;
    if (record_is_on())
        ignore_add(pointer);
    errno = program_errno;
}

/* All memory that the program has written is a root already. */
GENC_EXPORT void __lsan_register_root_region(const void *start, size_t bytes)
{
    (void)start;
    (void)bytes;
}

GENC_EXPORT void __lsan_unregister_root_region(const void *start, size_t bytes)
{
    (void)start;
    (void)bytes;
}

/* The check takes the place of the one at exit. */
GENC_EXPORT void __lsan_do_leak_check(void)
{
    triggers_check_last();
}

GENC_EXPORT int __lsan_do_recoverable_leak_check(void)
{
    struct occasion occasion = {.cause = SNAPSHOT_FROM_API};
    if (record_is_on())
        leak_check_run(&occasion);
    return occasion.lost_blocks > 0;
}
/* NOLINTEND(bugprone-reserved-identifier) */
