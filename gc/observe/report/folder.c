#include "gc/observe/report/folder.h"

#include "base/options.h"
#include "base/sys.h"
#include "base/text.h"
#include "format/starts.h"
#include "gc/observe/report/deliver.h"
#include "gc/observe/report/side_fd.h"
#include "scan/os/descriptor.h"
#include "scan/stop/world.h"

#include <fcntl.h>
#include <string.h>
#include <sys/single_threaded.h>
#include <sys/stat.h>

enum { PATH_BYTES = OPTION_PATH_BYTES + 192 };
enum place { PLACE_GIVEN, PLACE_HELD, PLACE_USER, PLACES };

struct job {
    const char *name;
    const void *data;
    size_t bytes;
    long result;
};

static struct side_fd held;

/* False if there is no such place. With an empty name, the path is the folder's. */
static bool path_in(enum place place, uid_t user, const char *name, char path[PATH_BYTES])
{
    options_expand_path(options.snapshot_dir, path, PATH_BYTES);
    size_t length = strlen(path);
    if (place == PLACE_USER)
        length += text_format(path + length, PATH_BYTES - length,
                              "/" STARTS_USER_FOLDER_PREFIX "%u", user);
    if (place == PLACE_HELD)
        length = side_fd_path(&held, path, PATH_BYTES);
    text_format(path + length, PATH_BYTES - length, "/%s", name);
    return length;
}

static uid_t own_user(void)
{
    return (uid_t)sys_call(SYS_geteuid);
}

/* In a shared folder, a file that is there already may be anyone's, or a link to any other. */
static long make_private(long descriptor, uid_t user, bool is_new)
{
    struct stat file = {0};
    long result = sys_call(SYS_fstat, descriptor, &file);
    if (result < 0 || !S_ISREG(file.st_mode) || file.st_nlink > 1 ||
        (file.st_uid != user && !is_new)) {
        sys_call(SYS_close, descriptor);
        return result < 0 ? result : -EEXIST;
    }
    sys_call(SYS_fchmod, descriptor, 0600); /* whatever the umask */
    return descriptor;
}

/* Leaves the file's path in `path`. The error is that of the first place. */
static long create(const char *name, int flags, char path[PATH_BYTES])
{
    long failure = 0;
    uid_t user = own_user();
    for (unsigned attempt = 0; attempt <= PLACES; attempt++) {
        if (!path_in(attempt ? attempt - 1 : PLACE_GIVEN, user, name, path))
            continue;
        long opened =
            sys_call(SYS_openat, AT_FDCWD, path,
                     flags | O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
        opened = opened < 0 ? opened : make_private(opened, user, flags & O_EXCL);
        if (opened >= 0)
            return opened;
        failure = attempt <= 1 ? opened : failure;
        if (!attempt && path_in(PLACE_GIVEN, 0, "", path))
            sys_call(SYS_mkdirat, AT_FDCWD, path, 0700);
    }
    return failure;
}

/* O_EXCL refuses a link that is already there, and a rename replaces one. */
static void save(void *argument)
{
    struct job *job = argument;
    char temporary[PATH_BYTES], path[PATH_BYTES];
    text_format(path, sizeof path, "%s.%lx", job->name, sys_now_ns());
    long descriptor = job->result = create(path, O_EXCL, temporary);
    if (descriptor < 0)
        return;
    text_format(path, sizeof path, "%.*s", (int)(strrchr(temporary, '.') - temporary), temporary);
    long result = deliver_write(descriptor, job->data, job->bytes);
    long closed = sys_call(SYS_close, descriptor);
    result = result ? result : closed;
    result = result ? result : sys_call(SYS_renameat, AT_FDCWD, temporary, AT_FDCWD, path);
    if (result)
        sys_call(SYS_unlinkat, AT_FDCWD, temporary, 0);
    job->result = result;
}

long folder_save(const char *name, const struct byte_array *file)
{
    struct job job = {name, file->items, file->count, -EMFILE};
    descriptor_aside(save, &job);
    return job.result;
}

void folder_remove(const char *name)
{
    char path[PATH_BYTES];
    for (enum place place = 0; place < PLACES; place++)
        if (path_in(place, own_user(), name, path) && !sys_call(SYS_unlinkat, AT_FDCWD, path, 0))
            return;
}

static void append(void *argument)
{
    const struct job *job = argument;
    char path[PATH_BYTES];
    long descriptor = create(job->name, O_APPEND, path);
    if (descriptor < 0)
        return;
    deliver_write(descriptor, job->data, job->bytes);
    sys_call(SYS_close, descriptor);
}

static void append_aside(void *job)
{
    descriptor_aside(append, job);
}

void folder_append(const char *name, const void *data, size_t bytes, bool is_alone)
{
    struct job job = {name, data, bytes, 0};
    if (is_alone || __libc_single_threaded || world_enter(append_aside, &job))
        append(&job);
}

/* The folder is not followed if it is a link: the one around it may be someone else's. */
static void hold(void *argument)
{
    uid_t user = *(uid_t *)argument;
    char path[PATH_BYTES];
    path_in(PLACE_USER, user, "", path);
    *strrchr(path, '/') = '\0';
    bool is_new = sys_call(SYS_mkdirat, AT_FDCWD, path, 0700) == 0;
    long opened =
        sys_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (opened < 0)
        return;
    if (is_new)
        sys_call(SYS_fchown, opened, user, -1);
    side_fd_close(&held);
    side_fd_copy(&held, (int)opened);
    sys_call(SYS_close, opened);
}

static void hold_alone(void *user)
{
    world_run_alone(hold, user);
}

void folder_prepare_for(uid_t user)
{
    static uid_t held_user;
    if (!options.snapshot_dir[0] || !user || user == (uid_t)-1 || own_user() != 0 ||
        (user == held_user && side_fd_get(&held) >= 0))
        return;
    if (!world_enter(hold_alone, &user))
        held_user = user;
}

void folder_let_go(void)
{
    side_fd_close(&held);
}
