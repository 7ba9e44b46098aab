#include "scan/roots/kernel.h"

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
#include <sys/stat.h>

/* Naming a descriptor costs ten times as much as asking it whether it is an epoll or a ring, but
 * asking means trying every number. */
enum { FEW_DESCRIPTORS = 64, SPARSEST_TABLE = 64 };

static const char uring_name[] = "anon_inode:[io_uring]";
static const char uring_reason[] = "the program uses io_uring";

struct numbers {
    struct own_buffer buffer;
    size_t count;
};

static struct kernel_survey survey;
static bool surveyed, userfault_noted;
static struct numbers epolls, values;
static struct own_buffer text;

/* From the last time that the descriptors were named. */
static struct {
    struct own_buffer list;
    long count;
    bool epoll, userfault;
} named;

static bool add(struct numbers *numbers, uint64_t number)
{
    if (!own_reserve(&numbers->buffer, (numbers->count + 1) * sizeof number))
        return false;
    ((uint64_t *)numbers->buffer.data)[numbers->count++] = number;
    return true;
}

/* A number from /proc/self/status, or a negative errno. */
static long status_number(const char *label)
{
    long length = held_fd_read(HELD_FD_STATUS, "/proc/thread-self/status", &text);
    const char *value = length > 0 ? text_field(text.data, label) : NULL;
    if (!value && descriptor_read("/proc/thread-self/status", &text) > 0)
        value = text_field(text.data, label); /* The kept file is that of an exited main thread. */
    return value ? (long)text_scan_number(&value, 10) : -ENODATA;
}

/* Unlike fstat, this never waits for a file system. */
static bool name_descriptor(int number)
{
    char path[48];
    char name[32] = {0};
    text_format(path, sizeof path, "/proc/thread-self/fd/%d", number);
    long length = sys_call(SYS_readlink, path, name, sizeof name - 1);
    if (length < 0)
        return length == -ENOENT || length == -ENAMETOOLONG;
    if (strcmp(name, uring_name) == 0)
        survey.hidden = uring_reason;
    named.userfault |= strcmp(name, "anon_inode:[userfaultfd]") == 0;
    return strcmp(name, "anon_inode:[eventpoll]") != 0 || add(&epolls, (uint64_t)number);
}

static bool name_descriptors(void)
{
    epolls.count = 0;
    named.userfault = false;
    named.count = descriptor_list("/proc/thread-self/fd", &named.list);
    for (long i = 0; i < named.count; i++) {
        int number = ((int *)named.list.data)[i];
        if (!held_fd_is_at(number) && !name_descriptor(number))
            return false;
    }
    named.epoll = epolls.count > 0;
    return named.count >= 0;
}

/* Linux 6.2 gives the count as the folder's size. */
static long count_descriptors(void)
{
    struct stat folder = {0};
    sys_call(SYS_newfstatat, AT_FDCWD, "/proc/thread-self/fd", &folder, 0);
    return folder.st_size;
}

/* Neither question has an effect: with nowhere to store events, epoll_wait leaves them queued. */
static bool question_descriptors(void)
{
    long exact_count = count_descriptors();
    long count = exact_count ? exact_count : named.count;
    if (count <= FEW_DESCRIPTORS || !(named.epoll || seccomp_allows(SYS_epoll_wait, 0)))
        return false;
    long table_size = status_number("FDSize:");
    if (table_size <= 0 || table_size > SPARSEST_TABLE * count)
        return false;
    bool rings = seccomp_allows(SYS_io_uring_enter, 0);
    long unseen = exact_count ? exact_count : table_size;
    epolls.count = 0;
    for (long number = 0; number < table_size && unseen; number++) {
        long result = sys_call(SYS_epoll_wait, number, NULL, 1, 0);
        unseen -= result != -EBADF;
        if (result == 0 || result == -EFAULT) {
            if (!add(&epolls, (uint64_t)number))
                return false;
        } else if (result != -EINVAL && result != -EBADF) {
            return false;
        } else if (rings && result == -EINVAL && sys_call(SYS_io_uring_enter, number) == 0) {
            survey.hidden = uring_reason;
        }
    }
    return true;
}

/* Rings and AIO contexts are mapped into the process. `names` is part of the list of mappings. */
static const char *context_among(const char *names)
{
    if (strstr(names, uring_name))
        return uring_reason;
    return strstr(names, "/[aio]") ? "the program uses AIO" : NULL;
}

const struct kernel_survey *kernel_survey(void)
{
    if (surveyed)
        return &survey;
    surveyed = true;
    world_add_cleanup(kernel_forget);
    survey = (struct kernel_survey){0};
    if (!question_descriptors() && !name_descriptors())
        survey.failure = "the descriptors could not be listed";
    survey.userfault = named.userfault || kernel_userfault_noted();

    size_t count = 0;
    const struct mapping *mappings = mappings_all(&count);
    if (!mappings)
        survey.failure = "the mappings could not be listed";
    for (size_t i = 0; mappings && i < count && !survey.hidden; i++)
        if (mappings[i].shared)
            survey.hidden = context_among(mappings[i].name);
    return &survey;
}

const char *kernel_pins(void)
{
    bool alone = alone_is_certain();
    if (alone)
        kernel_survey();
    if (survey.failure || survey.hidden)
        return survey.failure ? survey.failure : survey.hidden;
    if (status_number("VmPin:") != 0)
        return "pages may be pinned";
    if (alone)
        return NULL;
    /* A ring may be newer than the survey, and a privileged process's pins are not counted. */
    return mappings_read_text(&text) ? context_among(text.data)
                                     : "the mappings could not be listed";
}

const struct kernel_survey *kernel_last_survey(void)
{
    return &survey;
}

/* Adds the hexadecimal number that follows `before`, on each line that starts with `label`. */
static long add_values(const char *path, const char *label, const char *before)
{
    long length = descriptor_read(path, &text);
    for (char *rest = text.data, *line; length > 0 && (line = text_cut_line(&rest));) {
        const char *value = text_after(line, label) ? strstr(line, before) : NULL;
        if (!value)
            continue;
        value += strlen(before);
        if (!add(&values, text_scan_number(&value, 16)))
            return -ENOMEM;
    }
    return length;
}

const char *kernel_values(struct range *out)
{
    if (kernel_survey()->failure)
        return survey.failure;
    values.count = 0;
    for (size_t i = 0; i < epolls.count; i++) {
        char path[48];
        text_format(path, sizeof path, "/proc/thread-self/fdinfo/%lu",
                    ((uint64_t *)epolls.buffer.data)[i]);
        if (add_values(path, "tfd:", " data:") < 0)
            return "epoll data could not be read";
    }
    /* Kernels built without checkpointing lack this file. */
    long result = add_values("/proc/self/timers", "signal:", "/");
    if (result < 0 && result != -ENOENT)
        return "timer values could not be read";
    uintptr_t start = (uintptr_t)values.buffer.data;
    *out = (struct range){start, start + values.count * sizeof(uint64_t)};
    return NULL;
}

void kernel_note_userfault(void)
{
    GENC_STORE(userfault_noted, true);
}

bool kernel_userfault_noted(void)
{
    return GENC_LOAD(userfault_noted);
}

void kernel_forget(void)
{
    surveyed = false;
}
