#include "scan/kernel.h"

#include "base/sys.h"
#include "base/text.h"
#include "scan/descriptor.h"
#include "scan/mappings.h"
#include "scan/sandbox.h"

#include <string.h>

/* Naming a descriptor costs twenty times as much as asking whether it is an epoll. A table of more
 * than FEW_DESCRIPTORS is therefore named only as often as keeps that to a small share of time. */
enum { FEW_DESCRIPTORS = 64, NAMING_SHARE = 50, SPARSEST_TABLE = 16 };

static const char *const uring_reason = "the program uses io_uring";

struct numbers {
    struct own_buffer buffer;
    size_t count;
};

static struct kernel_survey survey;
static bool surveyed, userfault_noted;
static struct numbers epolls, values;
static struct own_buffer text;

/* From the last time that every descriptor was named. */
static struct {
    struct own_buffer list;
    long count;
    uint64_t due_ns;
    bool epoll, uring, userfault;
} named;

static bool add(struct numbers *numbers, uint64_t number)
{
    if (!own_reserve(&numbers->buffer, (numbers->count + 1) * sizeof number))
        return false;
    ((uint64_t *)numbers->buffer.data)[numbers->count++] = number;
    return true;
}

long kernel_status(const char *label)
{
    long length = descriptor_read_kept(KEPT_STATUS, "/proc/thread-self/status", &text);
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
    named.uring |= strcmp(name, "anon_inode:[io_uring]") == 0;
    named.userfault |= strcmp(name, "anon_inode:[userfaultfd]") == 0;
    return strcmp(name, "anon_inode:[eventpoll]") != 0 || add(&epolls, (uint64_t)number);
}

static bool name_descriptors(void)
{
    uint64_t start_ns = sys_now_ns();
    named.uring = named.userfault = false;
    named.due_ns = 0;
    named.count = descriptor_list("/proc/thread-self/fd", &named.list);
    for (long i = 0; i < named.count; i++) {
        int number = ((int *)named.list.data)[i];
        if (!descriptor_is_kept(number) && !name_descriptor(number))
            return false;
    }
    named.epoll = epolls.count > 0;
    named.due_ns = start_ns + (sys_now_ns() - start_ns) * NAMING_SHARE;
    return named.count >= 0;
}

/* With nowhere to store events, epoll_wait leaves them queued. */
static bool probe_descriptors(void)
{
    if (named.count <= FEW_DESCRIPTORS || sys_now_ns() >= named.due_ns ||
        !(named.epoll || sandbox_allows(SYS_epoll_wait, 0)))
        return false;
    long table_size = kernel_status("FDSize:");
    if (table_size <= 0 || table_size > SPARSEST_TABLE * GENC_MAX(named.count, 256))
        return false;
    for (long number = 0; number < table_size; number++) {
        long result = sys_call(SYS_epoll_wait, number, NULL, 1, 0);
        if (result == -EBADF || result == -EINVAL)
            continue;
        if ((result != 0 && result != -EFAULT) || !add(&epolls, (uint64_t)number)) {
            epolls.count = 0;
            return false;
        }
    }
    return true;
}

const struct kernel_survey *kernel_survey(void)
{
    if (surveyed)
        return &survey;
    surveyed = true;
    survey = (struct kernel_survey){0};
    epolls.count = 0;
    if (!probe_descriptors() && !name_descriptors())
        survey.failure = "the descriptors could not be listed";
    survey.userfault = named.userfault || kernel_userfault_noted();
    survey.hidden = named.uring ? uring_reason : NULL;

    size_t count = 0;
    const struct mapping *mappings = mappings_all(&count);
    if (!mappings)
        survey.failure = "the mappings could not be listed";
    for (size_t i = 0; i < count; i++) {
        if (mappings[i].shared && strcmp(mappings[i].name, "anon_inode:[io_uring]") == 0)
            survey.hidden = uring_reason;
        else if (mappings[i].shared && text_after(mappings[i].name, "/[aio]"))
            survey.hidden = "the program uses AIO";
    }
    return &survey;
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
