/* Write tracking with userfaultfd's asynchronous write protection (Linux 6.7). The kernel resolves
 * each fault itself and leaves a bit in the page table, which PAGEMAP_SCAN reads and sets. */
#include "scan/roots/tracker.h"

#include "base/check.h"
#include "base/options.h"
#include "base/own.h"
#include "base/sys.h"
#include "base/text.h"
#include "base/window.h"
#include "scan/os/alone.h"
#include "scan/os/held_fd.h"
#include "scan/os/pagemap.h"
#include "scan/os/seccomp.h"
#include "scan/roots/survey.h"
#include "scan/stop/world.h"

#include <fcntl.h>
#include <linux/ioctl.h>
#include <linux/userfaultfd.h>

/* Older headers lack these. */
enum { USER_MODE_ONLY = 1, FEATURE_WP_UNPOPULATED = 1 << 13, FEATURE_WP_ASYNC = 1 << 15 };
enum { USERFAULT_FLAGS = O_CLOEXEC | O_NONBLOCK | USER_MODE_ONLY };

static const struct pagemap_query written_query = {.flags = PAGEMAP_MUST_BE_TRACKED,
                                                   .all_of = PAGEMAP_WRITTEN};

/* An absent page is left alone: protecting it would fill in page tables and rule out a huge page.
 */
static const struct pagemap_query protect_query = {.flags =
                                                       PAGEMAP_MUST_BE_TRACKED | PAGEMAP_PROTECT,
                                                   .all_of = PAGEMAP_WRITTEN,
                                                   .any_of = PAGEMAP_PRESENT | PAGEMAP_SWAPPED};

static bool ready;
static bool registered; /* some of the heap may be */
static bool proven;
static const char *ruled_out; /* for good */
static const char *obstacle = "not needed yet";
static long pagemap, userfault;

static long open_userfault(const char *unused)
{
    (void)unused;
    if (!seccomp_allows(SYS_userfaultfd, USERFAULT_FLAGS))
        return -EPERM;
    long descriptor = sys_call(SYS_userfaultfd, USERFAULT_FLAGS);
    struct uffdio_api api = {.api = UFFD_API,
                             .features = FEATURE_WP_ASYNC | FEATURE_WP_UNPOPULATED};
    if (descriptor < 0 || sys_call(SYS_ioctl, descriptor, UFFDIO_API, &api) == 0)
        return descriptor;
    sys_call(SYS_close, descriptor);
    return -ENOSYS;
}

static struct uffdio_range kernel_range(struct range range)
{
    return (struct uffdio_range){range.start, range_bytes(range)};
}

static bool unprotect(struct range range)
{
    struct uffdio_writeprotect request = {.range = kernel_range(range)};
    return sys_call(SYS_ioctl, userfault, UFFDIO_WRITEPROTECT, &request) == 0;
}

/* Pages that were moved, or tracked before, may carry protection that nothing has enforced since.
 */
static void register_pages(struct range range, void *context)
{
    struct uffdio_register request = {.range = kernel_range(range),
                                      .mode = UFFDIO_REGISTER_MODE_WP};
    if (sys_call(SYS_ioctl, userfault, UFFDIO_REGISTER, &request) == 0 && !unprotect(range) &&
        sys_call(SYS_ioctl, userfault, UFFDIO_UNREGISTER, &request.range) < 0)
        *(bool *)context = false;
}

static void add_bytes(struct range range, void *context)
{
    *(size_t *)context += range_bytes(range);
}

/* Registers whole huge pages, since less would split them. It costs as much as protecting does, so
 * it goes no further than it must. */
static bool cover(struct range range)
{
    const struct pagemap_query untracked = {.none_of = PAGEMAP_TRACKED};
    size_t untracked_bytes = 0;
    if (!ready || pagemap_scan(pagemap, range, untracked, add_bytes, &untracked_bytes) != range.end)
        return false;
    if (untracked_bytes) {
        registered = true;
        struct range whole = {align_down(range.start, HUGE_PAGE_BYTES),
                              align_up(range.end, HUGE_PAGE_BYTES)};
        pagemap_scan(pagemap, whole, untracked, register_pages, &ready);
        if (!ready)
            ruled_out = "the heap could not be registered";
    }
    return ready;
}

/* Of two protected pages, the one that is then written must be the only one reported. */
static bool sees_a_write(void)
{
    volatile char *pages = own_map(2 * PAGE_BYTES);
    if (!pages)
        return false;
    struct range range = {(uintptr_t)pages, (uintptr_t)pages + 2 * PAGE_BYTES};
    bool is_registered = true;
    size_t before = 0;
    size_t after = 0;
    pages[0] = pages[PAGE_BYTES] = 1;
    register_pages(range, &is_registered);
    pagemap_scan(pagemap, range, protect_query, add_bytes, &before);
    pages[PAGE_BYTES] = 2;
    pagemap_scan(pagemap, range, written_query, add_bytes, &after);
    own_unmap((void *)pages, 2 * PAGE_BYTES);
    return before == 2 * PAGE_BYTES && after == PAGE_BYTES;
}

/* A device or the kernel writes to a pinned page without a fault. Pinning counts as a write, so
 * it is enough not to protect pages while they may be pinned. */
static const char *conflict(void)
{
    const char *pins = survey_pins();
    if (pins || !(survey_latest()->userfault || survey_userfault_noted()))
        return pins;
    return "the program uses userfaultfd";
}

static const char *start(void)
{
    if (options.tracker == TRACKER_NONE)
        return "switched off";
    if (ruled_out)
        return ruled_out;
    const char *why = conflict();
    if (why)
        return why;
    pagemap = pagemap_descriptor();
    if (pagemap < 0)
        return "the page map cannot be opened";
    userfault = held_fd_hold(HELD_FD_USERFAULT, open_userfault, NULL);
    if (userfault == -ENOSYS || userfault == -EINVAL)
        return ruled_out = "the kernel lacks it";
    if (userfault == -EPERM || userfault == -EACCES)
        return ruled_out = "userfaultfd is not permitted";
    if (userfault < 0)
        return "userfaultfd cannot be opened";
    proven = proven || sees_a_write();
    return proven ? NULL : "a test write was not seen";
}

/* Returns whether descriptors are left to close. */
static bool withdraw(void)
{
    ready = false;
    /* Closing would do, but it must wait, and the child of a raw fork may hold a copy. */
    struct uffdio_range heap = kernel_range(window_heap_used());
    long descriptor = registered ? held_fd_get(HELD_FD_USERFAULT, NULL, NULL) : -1;
    if (descriptor >= 0)
        sys_call(SYS_ioctl, descriptor, UFFDIO_UNREGISTER, &heap);
    registered = false;
    return held_fd_let_go();
}

bool tracker_ready(void)
{
    GENC_ASSERT(world_is_entered_here());
    obstacle = start();
    ready = !obstacle;
    if (!ready)
        withdraw();
    return ready;
}

const char *tracker_name(void)
{
    static char name[64];
    if (!obstacle)
        return "userfaultfd";
    text_format(name, sizeof name, "none (%s)",
                options.tracker == TRACKER_NONE ? "switched off" : obstacle);
    return name;
}

static void scan(struct range range, struct pagemap_query query, range_visitor *visit,
                 void *context)
{
    GENC_ASSERT(range.start % PAGE_BYTES == 0 && range.end % PAGE_BYTES == 0);
    if (cover(range))
        range.start = pagemap_scan(pagemap, range, query, visit, context);
    if (range.start < range.end)
        visit(range, context);
}

void tracker_written(struct range range, range_visitor *visit, void *context)
{
    scan(range, written_query, visit, context);
}

void tracker_protect(struct range range, range_visitor *visit, void *context)
{
    scan(range, protect_query, visit, context);
}

void tracker_unprotect(struct range range)
{
    if (ready)
        unprotect(range);
}

void tracker_stop(void)
{
    GENC_ASSERT(world_is_entered_here());
    /* The descriptors close as a stop ends, and the next cycle may never come. */
    if (withdraw() && !alone_is_certain() && !world_stop())
        world_resume();
}
