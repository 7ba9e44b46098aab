#include "scan/os/seccomp.h"

#include "base/own.h"
#include "base/sys.h"
#include "scan/os/alone.h"
#include "scan/os/bpf.h"
#include "scan/os/file.h"

#include <sched.h>
#include <string.h>
#include <sys/prctl.h>

/* As pthread_create passes them. */
#define THREAD_FLAGS                                                                               \
    (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SYSVSEM | CLONE_SIGHAND | CLONE_THREAD |            \
     CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID)

struct seccomp_filter {
    struct seccomp_filter *older;
    bool refused;
    size_t installer; /* the thread_token of the only thread that it binds at first; 0 for all */
    size_t count;     /* 0 for strict mode */
    struct sock_filter code[];
};

static struct seccomp_filter *newest;
static size_t filter_count;
static size_t token_count;
static GENC_THREAD_LOCAL size_t thread_token;
static bool looked;
static bool unreadable;

static uint32_t code_action(const struct sock_filter *code, size_t count, long number,
                            const long arguments[6])
{
    struct seccomp_data call = {
        .nr = (int)number, .arch = CPU_AUDIT_ARCH, .instruction_pointer = (uintptr_t)code_action};
    memcpy(call.args, arguments, sizeof call.args);
    return bpf_run(code, count, &call) & SECCOMP_RET_ACTION_FULL;
}

static bool action_grants(uint32_t action)
{
    return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG;
}

static uint32_t filter_action(const struct seccomp_filter *filter, long number,
                              const long arguments[6])
{
    if (!filter->count)
        return number == SYS_read || number == SYS_write || number == SYS_exit
                   ? SECCOMP_RET_ALLOW
                   : SECCOMP_RET_KILL_THREAD;
    return code_action(filter->code, filter->count, number, arguments);
}

static bool filter_allows(const struct seccomp_filter *filter, long number, const long arguments[6])
{
    uint32_t action = filter_action(filter, number, arguments);
    /* A call that only fails is safe, and its own errno says the most. */
    return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG || action == SECCOMP_RET_ERRNO;
}

static const struct seccomp_filter *in_force(const struct seccomp_filter *filter)
{
    while (filter && GENC_LOAD(filter->refused))
        filter = filter->older;
    return filter;
}

static const struct seccomp_filter *first_in_force(void)
{
    return in_force(__atomic_load_n(&newest, __ATOMIC_ACQUIRE));
}

bool seccomp_grants(long number, const long arguments[6])
{
    for (const struct seccomp_filter *filter = first_in_force(); filter;
         filter = in_force(filter->older))
        if (!action_grants(filter_action(filter, number, arguments)))
            return false;
    return true;
}

bool seccomp_program_grants(const struct sock_fprog *program, long number)
{
    return action_grants(code_action(program->filter, program->len, number, (const long[6]){0}));
}

/* A thread's filter passes to the threads that it starts. Which those are is not known, but there
 * are none if it may not clone, and the kernel can say that a thread has no filter at all. */
static bool may_bind_this_thread(const struct seccomp_filter *filter)
{
    static const long ask[6] = {PR_GET_SECCOMP};
    static const long thread[6] = {THREAD_FLAGS};
    if (!filter->installer || filter->installer == thread_token)
        return true;
    if (!filter_allows(filter, SYS_clone, thread) && !filter_allows(filter, SYS_clone3, thread))
        return false;
    for (filter = first_in_force(); filter; filter = in_force(filter->older))
        if (!filter_allows(filter, SYS_prctl, ask))
            return true;
    return GENC_LOAD(unreadable) || cpu_syscall(SYS_prctl, PR_GET_SECCOMP, 0, 0, 0, 0, 0) != 0;
}

static bool vetoes(long number, const long arguments[6])
{
    for (const struct seccomp_filter *filter = first_in_force(); filter;
         filter = in_force(filter->older))
        if (!filter_allows(filter, number, arguments) && may_bind_this_thread(filter))
            return true;
    return false;
}

/* An inherited filter may forbid prctl, but not what the loader has just done. With threads, an
 * open would show, and a filter that allows threads allows prctl. */
static bool status_shows_filter(void)
{
    long descriptor = alone_count_threads() == 1 ? file_open("/proc/self/status") : -1;
    if (descriptor < 0)
        return false;
    struct byte_array text = {0};
    bool shown = file_read(descriptor, &text) > 0 && strstr(text.items, "\nSeccomp:\t2");
    sys_call(SYS_close, descriptor);
    ARRAY_RELEASE(&text);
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

bool seccomp_allows(long number, long first_argument)
{
    if (vetoes(number, (const long[6]){first_argument}))
        return false;
    return !under_unreadable_filter() || (number == SYS_clone && alone_has_threads());
}

struct seccomp_filter *seccomp_installing(const struct sock_fprog *program, bool all_threads)
{
    under_unreadable_filter();
    size_t count = program ? program->len : 0;
    size_t code_bytes = count * sizeof(struct sock_filter);
    struct seccomp_filter *filter = own_map(sizeof *filter + code_bytes);
    if (!filter) {
        GENC_STORE(unreadable, true);
        return NULL;
    }
    filter->count = count;
    if (!all_threads && alone_count_threads() > 1) {
        thread_token = thread_token ? thread_token : GENC_ADD(token_count, 1);
        filter->installer = thread_token;
    }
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

void seccomp_refused(struct seccomp_filter *filter)
{
    if (!filter)
        return;
    GENC_STORE(filter->refused, true);
    GENC_ADD(filter_count, -1);
}
