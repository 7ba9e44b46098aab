#include "scan/sandbox.h"

#include "base/own.h"
#include "base/sys.h"
#include "scan/bpf.h"
#include "scan/descriptor.h"

#include <string.h>
#include <sys/prctl.h>

/* A filter may bind only the thread that installed it; here it is taken to bind all. */
struct sandbox_filter {
    struct sandbox_filter *older;
    bool refused;
    size_t count; /* 0 for strict mode */
    struct sock_filter code[];
};

static struct sandbox_filter *newest;
static size_t filter_count;
static bool looked;
static bool unreadable;

static bool filter_allows(const struct sandbox_filter *filter, const struct seccomp_data *call)
{
    if (!filter->count)
        return call->nr == SYS_read || call->nr == SYS_write || call->nr == SYS_exit;
    uint32_t action = bpf_run(filter->code, filter->count, call) & SECCOMP_RET_ACTION_FULL;
    /* A call that only fails is safe, and its own errno says the most. */
    return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG || action == SECCOMP_RET_ERRNO;
}

static bool vetoes(long number, const long arguments[6])
{
    struct seccomp_data call = {
        .nr = (int)number, .arch = CPU_AUDIT_ARCH, .instruction_pointer = (uintptr_t)vetoes};
    memcpy(call.args, arguments, sizeof call.args);
    const struct sandbox_filter *filter = __atomic_load_n(&newest, __ATOMIC_ACQUIRE);
    for (; filter; filter = filter->older)
        if (!GENC_LOAD(filter->refused) && !filter_allows(filter, &call))
            return true;
    return false;
}

/* An inherited filter may forbid prctl, but not what the loader has just done. With threads, an
 * open would show, and a filter that allows threads allows prctl. */
static bool status_shows_filter(void)
{
    long descriptor = descriptor_count_threads() == 1 ? descriptor_open("/proc/self/status") : -1;
    if (descriptor < 0)
        return false;
    struct own_buffer text = {0};
    bool shown = descriptor_read_open(descriptor, &text) > 0 && strstr(text.data, "\nSeccomp:\t2");
    sys_call(SYS_close, descriptor);
    own_release(&text);
    return shown;
}

static bool under_unreadable_filter(void)
{
    if (GENC_LOAD(unreadable) || GENC_LOAD(filter_count))
        return GENC_LOAD(unreadable);
    bool found =
        (!GENC_LOAD(looked) && status_shows_filter()) || sys_call(SYS_prctl, PR_GET_SECCOMP) != 0;
    GENC_STORE(looked, true);
    /* Checked again, because another thread may have installed a readable one meanwhile. */
    if (found && !GENC_LOAD(filter_count))
        GENC_STORE(unreadable, true);
    return found;
}

bool sandbox_allows(long number, long first_argument)
{
    if (vetoes(number, (const long[6]){first_argument}))
        return false;
    return !under_unreadable_filter() || (number == SYS_clone && descriptor_count_threads() > 1);
}

struct sandbox_filter *sandbox_installing(const struct sock_fprog *program)
{
    under_unreadable_filter();
    size_t count = program ? program->len : 0;
    size_t code_bytes = count * sizeof(struct sock_filter);
    struct sandbox_filter *filter = own_map(sizeof *filter + code_bytes);
    if (!filter) {
        GENC_STORE(unreadable, true);
        return NULL;
    }
    filter->count = count;
    if (program)
        memcpy(filter->code, program->filter, code_bytes);
    filter->older = GENC_LOAD(newest);
    while (!__atomic_compare_exchange_n(&newest, &filter->older, filter, false, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
        cpu_relax();
    GENC_ADD(filter_count, 1);
    GENC_STORE(sys_veto, vetoes);
    return filter;
}

void sandbox_refused(struct sandbox_filter *filter)
{
    if (!filter)
        return;
    GENC_STORE(filter->refused, true);
    GENC_ADD(filter_count, -1);
}
