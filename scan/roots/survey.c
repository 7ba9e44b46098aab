#include "scan/roots/survey.h"

#include "base/check.h"
#include "base/sys.h"
#include "base/text.h"
#include "scan/os/alone.h"
#include "scan/os/descriptor.h"
#include "scan/os/held_fd.h"
#include "scan/os/mappings.h"
#include "scan/os/seccomp.h"
#include "scan/stop/world.h"

#include <fcntl.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <unistd.h>

/* Listing and naming a descriptor costs ten times as much as asking for its position, but asking
 * means trying every number. */
enum { FEW_DESCRIPTORS = 64, SPARSEST_TABLE = 64 };

/* O_LARGEFILE, which the kernel sets on every file that is opened by its path. */
enum { OPENED_BY_PATH = 0100000 };

static const char uring_reason[] = "the program uses io_uring";

static struct survey survey;
static bool is_taken, userfault_noted, has_several_tables;
static struct int_array numbers, tasks;
static struct byte_array text;

const char *survey_path(struct descriptor_place place, const char *folder,
                        char path[SURVEY_PATH_BYTES])
{
    size_t length = place.task
                        ? text_format(path, SURVEY_PATH_BYTES, "/proc/self/task/%d", place.task)
                        : text_format(path, SURVEY_PATH_BYTES, "/proc/thread-self");
    text_format(path + length, SURVEY_PATH_BYTES - length, "/%s/%d", folder, place.number);
    return path;
}

/* A number from /proc/self/status, or a negative errno. */
static long status_number(const char *label)
{
    long length = held_fd_read(HELD_FD_STATUS, "/proc/thread-self/status", &text);
    const char *value = length > 0 ? text_field(text.items, label) : NULL;
    if (!value && descriptor_read("/proc/thread-self/status", &text) > 0)
        value = text_field(text.items, label); /* The held file is that of an exited main thread. */
    return value ? (long)text_scan_number(&value, 10) : -ENODATA;
}

/* Unlike fstat, this never waits for a file system. */
static bool identify(struct descriptor_place place)
{
    if (held_fd_is_at(place.number))
        return true;
    char path[SURVEY_PATH_BYTES];
    char name[32] = {0};
    long length = sys_call(SYS_readlink, survey_path(place, "fd", path), name, sizeof name - 1);
    if (length < 0)
        return length == -ENOENT || length == -ENAMETOOLONG;
    survey.userfault |= strcmp(name, "anon_inode:[userfaultfd]") == 0;
    if (strcmp(name, SURVEY_RING_NAME) == 0)
        return ARRAY_PUSH(&survey.rings, place);
    return strcmp(name, "anon_inode:[eventpoll]") != 0 || ARRAY_PUSH(&survey.epolls, place);
}

static bool list_table(int task)
{
    char path[SURVEY_PATH_BYTES];
    *strrchr(survey_path((struct descriptor_place){task, 0}, "fd", path), '/') = '\0';
    long count = descriptor_list(path, &numbers);
    for (long i = 0; i < count; i++)
        if (!identify((struct descriptor_place){task, numbers.items[i]}))
            return false;
    return count >= 0 || (task && count == -ENOENT);
}

/* The size of the caller's table, if it is cheaper to try every number than to list them. Since
 * Linux 6.2 the folder's size is the count. */
static long crowded_table_size(void)
{
    struct stat folder = {0};
    sys_call(SYS_newfstatat, AT_FDCWD, "/proc/thread-self/fd", &folder, 0);
    long count = folder.st_size ? folder.st_size : (long)numbers.count;
    long size = count > FEW_DESCRIPTORS ? status_number("FDSize:") : 0;
    return size >= count && size <= SPARSEST_TABLE * count ? size : 0;
}

/* An epoll or a userfaultfd is always at position 0. Sockets, pipes and rings have no position.
 * Eventfds, timerfds and the like share their inode with epolls, such as `own`, which is in none.
 * Since Linux 5.12 a userfaultfd has another. */
static bool may_matter(int number, bool may_enter, long own, const struct stat *common)
{
    long position = sys_call(SYS_lseek, number, 0, SEEK_CUR);
    if (position == -ESPIPE)
        return may_enter && sys_call(SYS_io_uring_enter, number) != -EOPNOTSUPP;
    if (position)
        return position < 0 && position != -EBADF;
    long flags = sys_call(SYS_fcntl, number, F_GETFL);
    if (flags < 0 || flags & OPENED_BY_PATH)
        return flags < 0;
    struct stat file = {0};
    return sys_call(SYS_fstat, number, &file) < 0 || file.st_dev != common->st_dev ||
           file.st_ino != common->st_ino ||
           sys_call(SYS_epoll_ctl, number, EPOLL_CTL_DEL, own, NULL) != -EINVAL;
}

static bool try_every_number(long table_size, bool had_epolls)
{
    struct stat common = {0};
    bool may_enter = seccomp_allows(SYS_io_uring_enter, 0);
    bool may_ask = had_epolls || seccomp_allows(SYS_epoll_create1, EPOLL_CLOEXEC);
    long own = may_ask ? sys_call(SYS_epoll_create1, EPOLL_CLOEXEC) : -EPERM;
    sys_call(SYS_fstat, own, &common);
    bool is_complete = true;
    for (int number = 0; number < table_size && is_complete; number++)
        if (number != own && may_matter(number, may_enter, own, &common))
            is_complete = identify((struct descriptor_place){0, number});
    if (own >= 0)
        sys_call(SYS_close, own);
    return is_complete;
}

static bool survey_descriptors(void)
{
    bool had_epolls = survey.epolls.count;
    survey.epolls.count = survey.rings.count = 0;
    if (!GENC_LOAD(has_several_tables)) {
        long table_size = crowded_table_size();
        return table_size ? try_every_number(table_size, had_epolls) : list_table(0);
    }
    long count = descriptor_list("/proc/self/task", &tasks);
    for (long i = 0; i < count; i++)
        if (!list_table(tasks.items[i]))
            return false;
    return count > 0;
}

/* Rings and AIO contexts are mapped into the process. `names` is part of the list of mappings. */
static const char *pins_among(const char *names)
{
    if (strstr(names, SURVEY_RING_NAME))
        return uring_reason;
    return strstr(names, SURVEY_AIO_NAME) ? "the program uses AIO" : NULL;
}

bool survey_is_ring(const struct mapping *mapping)
{
    return mapping->shared && (text_after(mapping->name, SURVEY_RING_NAME) ||
                               text_after(mapping->name, SURVEY_AIO_NAME));
}

static void forget(void)
{
    is_taken = false;
}

const struct survey *survey_take(void)
{
    if (is_taken)
        return &survey;
    GENC_ASSERT(world_is_entered_here());
    is_taken = true;
    world_add_cleanup(forget);
    survey.userfault = survey_userfault_noted();
    survey.failure = survey_descriptors() ? NULL : "the descriptors could not be listed";
    survey.pins = survey.rings.count ? uring_reason : NULL;

    size_t count = 0;
    const struct mapping *mappings = mappings_all(&count);
    if (!mappings)
        survey.failure = "the mappings could not be listed";
    for (size_t i = 0; mappings && i < count && !survey.pins; i++)
        if (survey_is_ring(&mappings[i]))
            survey.pins = pins_among(mappings[i].name);
    return &survey;
}

const struct survey *survey_latest(void)
{
    return &survey;
}

const char *survey_pins(void)
{
    bool alone = alone_is_certain();
    if (alone)
        survey_take();
    if (survey.failure || survey.pins)
        return survey.failure ? survey.failure : survey.pins;
    if (status_number("VmPin:") != 0)
        return "pages may be pinned";
    if (alone)
        return NULL;
    /* A ring may be newer than the survey, and a privileged process's pins are not counted. */
    return mappings_read_text(&text) ? pins_among(text.items) : "the mappings could not be listed";
}

void survey_note_userfault(void)
{
    GENC_STORE(userfault_noted, true);
}

bool survey_userfault_noted(void)
{
    return GENC_LOAD(userfault_noted);
}

void survey_note_unshared_table(void)
{
    GENC_STORE(has_several_tables, true);
}
