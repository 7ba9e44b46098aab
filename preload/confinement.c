#include "preload/confinement.h"

#include "gc/collect/log/logfile.h"
#include "gc/observe/report/folder.h"
#include "preload/next.h"
#include "scan/copy/process_copy.h"
#include "scan/roots/survey.h"

#include <grp.h>
#include <sched.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <unistd.h>

/* glibc has no header for these. */
int capset(void *header, const void *sets);
int pivot_root(const char *root, const char *old);

static void prepare(uid_t user)
{
    process_copy_before_confinement();
    logfile_hold(user);
    if (user == LOGFILE_SAME_USER)
        folder_let_go();
    else
        folder_prepare_for(user);
}

void confinement_note(long number, const long arguments[6])
{
    if ((number == SYS_unshare && arguments[0] & CLONE_FILES) ||
        (number == SYS_close_range && arguments[2] & CLOSE_RANGE_UNSHARE))
        survey_note_unshared_table();
    switch (number) {
    case SYS_setuid:
    case SYS_setfsuid:
        prepare((uid_t)arguments[0]);
        break;
    case SYS_setreuid:
    case SYS_setresuid:
        prepare((uid_t)arguments[1]);
        break;
    case SYS_chroot:
    case SYS_pivot_root:
    case SYS_unshare:
    case SYS_setns:
    case SYS_landlock_restrict_self:
        prepare(LOGFILE_SAME_USER);
        break;
    case SYS_setgid:
    case SYS_setfsgid:
    case SYS_setregid:
    case SYS_setresgid:
    case SYS_setgroups:
    case SYS_capset:
        process_copy_before_confinement();
        break;
    case SYS_execve:
    case SYS_execveat:
        process_copy_dismiss();
        break;
    case SYS_exit_group:
        process_copy_before_exit();
        break;
    default:
        break;
    }
}

#define DEFINE_CONFINING(name, new_user, parameters, ...)                                          \
    GENC_EXPORT int name parameters                                                                \
    {                                                                                              \
        prepare(new_user);                                                                         \
        return NEXT(name)(__VA_ARGS__);                                                            \
    }

DEFINE_CONFINING(setuid, user, (uid_t user), user)
DEFINE_CONFINING(seteuid, user, (uid_t user), user)
DEFINE_CONFINING(setfsuid, user, (uid_t user), user)
DEFINE_CONFINING(setreuid, user, (uid_t real, uid_t user), real, user)
DEFINE_CONFINING(setresuid, user, (uid_t real, uid_t user, uid_t saved), real, user, saved)
DEFINE_CONFINING(chroot, LOGFILE_SAME_USER, (const char *root), root)
DEFINE_CONFINING(pivot_root, LOGFILE_SAME_USER, (const char *root, const char *old), root, old)
DEFINE_CONFINING(setns, LOGFILE_SAME_USER, (int descriptor, int kinds), descriptor, kinds)

#define DEFINE_DROPPING(name, parameters, ...)                                                     \
    GENC_EXPORT int name parameters                                                                \
    {                                                                                              \
        process_copy_before_confinement();                                                         \
        return NEXT(name)(__VA_ARGS__);                                                            \
    }

DEFINE_DROPPING(setgid, (gid_t group), group)
DEFINE_DROPPING(setegid, (gid_t group), group)
DEFINE_DROPPING(setfsgid, (gid_t group), group)
DEFINE_DROPPING(setregid, (gid_t real, gid_t group), real, group)
DEFINE_DROPPING(setresgid, (gid_t real, gid_t group, gid_t saved), real, group, saved)
DEFINE_DROPPING(setgroups, (size_t count, const gid_t *groups), count, groups)
DEFINE_DROPPING(capset, (void *header, const void *sets), header, sets)

GENC_EXPORT int unshare(int flags)
{
    confinement_note(SYS_unshare, (const long[6]){flags});
    return NEXT(unshare)(flags);
}
