#include "scan/os/held_fd.h"

#include "base/sys.h"
#include "scan/os/alone.h"
#include "scan/os/descriptor.h"
#include "scan/os/file.h"
#include "scan/os/seccomp.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>

enum {
    /* Higher numbers would slow down fork and every listing of the table. */
    HIGH_LIMIT = 1024,
    HIGH_NUMBERS = 2 * (HELD_FD_COUNT + 1),
    /* A held descriptor carries this as its F_SETSIG signal, which glibc lets no program use. */
    OWN_MARK = 33,
};

/* The log's slot follows the others. */
enum { HELD_FD_LOG = HELD_FD_COUNT, SLOT_COUNT };

static struct slot {
    enum {
        SLOT_EMPTY,
        SLOT_BRIEF, /* at any number; the program has not run since it was opened */
        SLOT_HELD,  /* at a high number, which the program may have closed or replaced */
    } state;
    int number;
} slots[SLOT_COUNT];

static int last_held_numbers[SLOT_COUNT]; /* 0 is none */
static bool is_holding;

static bool is_marked(int number)
{
    return sys_call(SYS_fcntl, number, F_GETSIG) == OWN_MARK;
}

static bool is_ours(const struct slot *slot)
{
    return slot->state == SLOT_BRIEF || (slot->state == SLOT_HELD && is_marked(slot->number));
}

/* Only while alone: a running thread could take the number between the check and the close. */
static void drop(size_t which)
{
    if (is_ours(&slots[which]))
        sys_call(SYS_close, slots[which].number);
    slots[which].state = SLOT_EMPTY;
}

void held_fd_drop_all(void)
{
    is_holding = false;
    for (enum held_fd which = 0; which < HELD_FD_COUNT; which++)
        drop(which);
}

static bool read_limit(struct rlimit *limit)
{
    *limit = (struct rlimit){0};
    return sys_call(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, limit) == 0;
}

/* Makes room beyond the soft limit, until restore_limit. Fills in `limit` either way. */
static bool raise_limit(struct rlimit *limit)
{
    if (!read_limit(limit))
        return false;
    struct rlimit raised = {limit->rlim_cur + HIGH_NUMBERS, limit->rlim_max};
    return limit->rlim_cur <= HIGH_LIMIT && seccomp_allows(SYS_prlimit64, 0) &&
           sys_call(SYS_prlimit64, 0, RLIMIT_NOFILE, &raised, NULL) == 0;
}

static void restore_limit(const struct rlimit *limit)
{
    sys_call(SYS_prlimit64, 0, RLIMIT_NOFILE, limit, NULL);
}

static long open_even_if_full(held_fd_opener *opener, const char *path)
{
    struct rlimit limit;
    long opened = opener(path);
    if (opened == -EMFILE && raise_limit(&limit)) {
        opened = opener(path);
        restore_limit(&limit);
    }
    return opened;
}

/* Where the hard limit leaves room, the number lies beyond the soft one: the program then loses
 * none of its own, and cannot dup2 onto ours. */
static long copy_high(long descriptor)
{
    struct rlimit limit;
    if (raise_limit(&limit)) {
        long high = sys_call(SYS_fcntl, descriptor, F_DUPFD_CLOEXEC, GENC_MAX(limit.rlim_cur, 3));
        restore_limit(&limit);
        return high;
    }
    if (limit.rlim_cur < HIGH_LIMIT / 4)
        return -EMFILE; /* The program has too few to spare. */
    return sys_call(SYS_fcntl, descriptor, F_DUPFD_CLOEXEC,
                    GENC_MIN(limit.rlim_cur, 2 * HIGH_LIMIT) - HIGH_NUMBERS);
}

/* The program has closed any other of ours that had this number. */
static long fill(size_t which, struct slot filled)
{
    for (size_t i = 0; i < SLOT_COUNT; i++)
        if (slots[i].number == filled.number)
            slots[i].state = SLOT_EMPTY;
    slots[which] = filled;
    return filled.number;
}

/* Puts the new descriptor in place of what the slot has. On failure the slot is left as it is. */
static long hold_high(size_t which, long high)
{
    if (high < 0)
        return high;
    if (sys_call(SYS_fcntl, high, F_SETSIG, OWN_MARK) < 0 ||
        sys_call(SYS_fcntl, high, F_SETOWN, sys_call(SYS_getpid)) < 0) {
        sys_call(SYS_close, high);
        return -EPERM;
    }
    if (slots[which].number != high)
        drop(which);
    GENC_STORE(last_held_numbers[which], (int)high);
    return fill(which, (struct slot){SLOT_HELD, (int)high});
}

/* Moves a brief descriptor to a high number. On failure it is closed. */
static long move_high(enum held_fd which)
{
    long high = hold_high(which, copy_high(slots[which].number));
    if (high < 0)
        drop(which);
    return high;
}

bool held_fd_open_log(held_fd_opener *opener, const char *path)
{
    long opened = opener(path);
    /* In a full table, the new one takes the number of the old. */
    if (opened == -EMFILE && held_fd_log() >= 0 && !held_fd_log_is_beyond_limit()) {
        drop(HELD_FD_LOG);
        return hold_high(HELD_FD_LOG, opener(path)) >= 0;
    }
    if (opened < 0)
        return false;
    long high = copy_high(opened);
    sys_call(SYS_close, opened);
    return hold_high(HELD_FD_LOG, high) >= 0;
}

long held_fd_log(void)
{
    struct slot slot = slots[HELD_FD_LOG];
    return is_ours(&slot) ? slot.number : -EBADF;
}

bool held_fd_log_is_beyond_limit(void)
{
    struct rlimit limit;
    return read_limit(&limit) && (rlim_t)slots[HELD_FD_LOG].number >= limit.rlim_cur;
}

long held_fd_get(enum held_fd which, held_fd_opener *opener, const char *path)
{
    const struct slot *slot = &slots[which];
    /* The owner is compared by the kernel's identity, which also tells pid namespaces apart. */
    if (slot->state == SLOT_BRIEF ||
        (is_ours(slot) && sys_call(SYS_fcntl, slot->number, F_GETOWN) == sys_call(SYS_getpid)))
        return slot->number;
    if (!opener)
        return -EBADF;
    if (!alone_is_certain())
        return -EBUSY;
    drop(which);
    long opened = open_even_if_full(opener, path);
    return opened < 0 ? opened : fill(which, (struct slot){SLOT_BRIEF, (int)opened});
}

long held_fd_read(enum held_fd which, const char *path, struct byte_array *text)
{
    long descriptor = held_fd_get(which, file_open, path);
    long length = descriptor < 0 ? descriptor : file_read(descriptor, text);
    if (length > 0 && is_ours(&slots[which]))
        return length;
    /* A thread's file fails once the thread that opened it has ended. */
    if (descriptor >= 0 && alone_is_certain())
        drop(which);
    return descriptor_read(path, text);
}

long held_fd_hold(enum held_fd which, held_fd_opener *opener, const char *path)
{
    long descriptor = held_fd_get(which, opener, path);
    if (descriptor >= 0 && slots[which].state == SLOT_BRIEF)
        descriptor = move_high(which);
    is_holding = descriptor >= 0;
    return descriptor;
}

static bool any_is_open(void)
{
    for (size_t i = 0; i < HELD_FD_COUNT; i++)
        if (slots[i].state != SLOT_EMPTY)
            return true;
    return false;
}

bool held_fd_let_go(void)
{
    is_holding = false;
    return any_is_open();
}

void held_fd_settle(void)
{
    bool closes_all = !is_holding && any_is_open() && alone_is_certain();
    for (enum held_fd which = 0; which < HELD_FD_COUNT; which++) {
        bool brief = slots[which].state == SLOT_BRIEF;
        if (brief && is_holding)
            move_high(which);
        else if (brief || closes_all)
            drop(which);
    }
}

bool held_fd_is_at(int number)
{
    for (size_t i = 0; i < SLOT_COUNT; i++)
        if (slots[i].state != SLOT_EMPTY && slots[i].number == number)
            return is_ours(&slots[i]);
    return false;
}

/* A stop may close ours between the first two questions, or open it between the last two. F_GETSIG
 * alone would not do, since it also fails for an O_PATH descriptor. */
static bool is_ours_or_closed(int number)
{
    return is_marked(number) || sys_call(SYS_fcntl, number, F_GETFD) == -EBADF || is_marked(number);
}

bool held_fd_hides(int number)
{
    for (size_t i = 0; number && i < SLOT_COUNT; i++)
        if (GENC_LOAD(last_held_numbers[i]) == number)
            return is_ours_or_closed(number);
    return false;
}

void held_fd_prepare(void)
{
    long low = alone_count_threads() == 1 ? file_open("/") : -1;
    if (low < 0)
        return;
    long high = copy_high(low);
    sys_call(SYS_close, low);
    if (high >= 0)
        sys_call(SYS_close, high);
}
