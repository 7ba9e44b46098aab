/* Runs a command under a seccomp filter that refuses what Docker's default profile does, of the
 * calls that an allocator or a collector might use.
 *
 *     contained PROGRAM [ARGUMENT...]
 */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <linux/userfaultfd.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define REFUSE(value, error)                                                                       \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, 1),                                              \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (error))

int main(int argc, char **argv)
{
    struct sock_filter rules[] = {
        LOAD(nr),
        REFUSE(SYS_userfaultfd, EPERM),
        REFUSE(SYS_io_uring_setup, EPERM),
        REFUSE(SYS_kcmp, EPERM),
        REFUSE(SYS_pidfd_getfd, EPERM),
        REFUSE(SYS_process_madvise, EPERM),
        REFUSE(SYS_unshare, EPERM),
        REFUSE(SYS_clone3, ENOSYS),
        /* A container has no /dev/userfaultfd either. */
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ioctl, 0, 3),
        LOAD(args[1]),
        REFUSE(_IO(UFFDIO, 0), EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    if (argc < 2) {
        fputs("usage: contained PROGRAM [ARGUMENT...]\n", stderr);
        return 2;
    }
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0) {
        perror("cannot install a seccomp filter");
        return 1;
    }
    setenv("container", "contained", 0); /* as container runtimes announce themselves */
    execvp(argv[1], argv + 1);
    perror(argv[1]);
    return 127;
}
