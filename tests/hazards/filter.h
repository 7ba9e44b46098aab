/* Builds seccomp filters from lists of system calls. */
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

/* Gives `listed` for each of `calls`, which ends with -1, and `otherwise` for the rest.
 * The result is valid until the next call. */
static inline const struct sock_fprog *filter_of(const int *calls, uint32_t listed,
                                                 uint32_t otherwise)
{
    static struct sock_filter code[512];
    static struct sock_fprog program = {.filter = code};
    struct sock_filter *next = code;
    *next++ =
        (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr));
    for (; *calls >= 0; calls++) {
        *next++ = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, *calls, 0, 1);
        *next++ = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, listed);
    }
    *next++ = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, otherwise);
    program.len = (unsigned short)(next - code);
    return &program;
}

/* Calls that service managers and containers commonly deny. */
#define FILTER_UNUSUAL_CALLS                                                                       \
    SYS_userfaultfd, SYS_mincore, SYS_process_vm_readv, SYS_ptrace, SYS_unshare, SYS_membarrier,   \
        SYS_sched_setaffinity, SYS_pkey_mprotect, SYS_perf_event_open, SYS_close_range
