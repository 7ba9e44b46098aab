#include "scan/roots/kernel.h"

#include "base/check.h"
#include "base/sys.h"
#include "base/text.h"
#include "scan/os/descriptor.h"
#include "scan/os/file.h"
#include "scan/os/task.h"
#include "scan/roots/aio.h"
#include "scan/roots/passed.h"
#include "scan/roots/survey.h"
#include "scan/roots/uring.h"
#include "scan/stop/world.h"

#include <string.h>
#include <sys/epoll.h>

static struct kernel_values found;
static bool is_found;
static struct word_array words;
static struct byte_array text;

/* Adds the hexadecimal number that follows `before`, on each line of `text` that starts with
 * `label`. Returns how many there were. */
static size_t add_values(const char *label, const char *before)
{
    size_t count = 0;
    for (char *rest = text.items, *line; (line = text_cut_line(&rest));) {
        const char *value = text_after(line, label) ? strstr(line, before) : NULL;
        if (!value)
            continue;
        value += strlen(before);
        ARRAY_PUSH(&words, text_scan_number(&value, 16));
        count++;
    }
    return count;
}

static size_t add_epoll_data(void)
{
    return add_values("tfd:", " data:");
}

/* Sets `is_listed` if fdinfo shows the one entry of an epoll of genc's own. */
static void probe_epoll(void *is_listed)
{
    long outer = sys_call(SYS_epoll_create1, EPOLL_CLOEXEC);
    long inner = sys_call(SYS_epoll_create1, EPOLL_CLOEXEC);
    char path[SURVEY_PATH_BYTES];
    long info = file_open(survey_path((struct descriptor_place){0, (int)outer}, "fdinfo", path));
    *(bool *)is_listed =
        sys_call(SYS_epoll_ctl, outer, EPOLL_CTL_ADD, inner, &(struct epoll_event){0}) == 0 &&
        file_read(info, &text) > 0 && add_epoll_data() == 1;
    const long opened[] = {outer, inner, info};
    for (size_t i = 0; i < GENC_COUNT(opened); i++)
        if (opened[i] >= 0)
            sys_call(SYS_close, opened[i]);
}

/* gVisor lists no entries, so an empty list counts only once some entry has been seen. */
static const char *read_epolls(const struct survey *survey)
{
    static bool are_listed;
    ARRAY_EACH (epoll, &survey->epolls) {
        char path[SURVEY_PATH_BYTES];
        if (descriptor_read(survey_path(*epoll, "fdinfo", path), &text) < 0)
            return "epoll data could not be read";
        are_listed |= add_epoll_data() > 0;
    }
    if (survey->epolls.count && !are_listed)
        descriptor_aside(probe_epoll, &are_listed);
    return survey->epolls.count && !are_listed ? "the kernel does not list epoll data" : NULL;
}

static const char *read_signal_values(void)
{
    /* Kernels built without checkpointing lack this file. */
    static bool are_timers_listed;
    long length = descriptor_read("/proc/self/timers", &text);
    if (length < 0 && length != -ENOENT)
        return "timer values could not be read";
    bool has_timers = length > 0 && add_values("signal:", "/");
    are_timers_listed |= has_timers;

    struct passed_outlook outlook = {
        .pending = passed_has_signals() ? task_pending_signals() : 0,
        .has_timers = has_timers,
        .are_timers_listed = are_timers_listed,
    };
    passed_list(&outlook, &words);
    return NULL;
}

/* Another process, a fork of this one say, may have sent it with a pointer. Only a debugger could
 * read that without taking the signal. */
static const char *unknown_signal(void)
{
    signal_mask unknown = ~(SIGNALS_ONE(WORLD_SIGNAL + 1) - 1) & ~passed_own_signals();
    signal_mask pending = SIGNALS_ALL;
    sys_call(SYS_rt_sigpending, &pending, sizeof pending);
    return pending & unknown && task_process_signals() & unknown
               ? "a real-time signal with an unknown value is pending"
               : NULL;
}

static const char *find_values(void)
{
    const struct survey *survey = survey_take();
    const char *failure = survey->failure ? survey->failure : read_epolls(survey);
    if (failure)
        return failure;
    signal_mask mask = 0;
    if (!passed_lock(&mask))
        return passed_omission();
    const char *unseen_aio = aio_review();
    const char *unseen_uring = uring_review(survey);
    failure = read_signal_values();
    found.hidden = unseen_aio ? unseen_aio : unseen_uring ? unseen_uring : passed_omission();
    found.hidden = found.hidden ? found.hidden : unknown_signal();
    passed_unlock(mask);
    return words.has_failed ? "no memory is left to list the roots" : failure;
}

static void forget(void)
{
    is_found = false;
}

const struct kernel_values *kernel_values(void)
{
    GENC_ASSERT(world_is_stopped());
    if (!is_found) {
        is_found = true;
        world_add_cleanup(forget);
        ARRAY_CLEAR(&words);
        found.hidden = NULL;
        found.failure = find_values();
        found.copy = (struct range){(uintptr_t)words.items, (uintptr_t)(words.items + words.count)};
    }
    return &found;
}
