/* Closes the descriptors of file objects that the program dropped. A phantom reference outlives
 * each object and carries what the clean-up needs; an event loop watches their queue. */
#include <genc.h>

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

enum { DESCRIPTOR_LIMIT = 64, FILE_COUNT = 1000 };

struct file {
    int descriptor;
};

static genc_queue *dropped;

/* By descriptor. A reference is enqueued only if it is still reachable itself. */
static genc_ref *guards[DESCRIPTOR_LIMIT];

/* One turn of an event loop. */
static void close_dropped(void)
{
    struct pollfd event = {.fd = genc_queue_fd(dropped), .events = POLLIN};
    if (poll(&event, 1, 0) != 1)
        return;
    for (genc_ref *guard; (guard = genc_queue_poll(dropped));) {
        genc_ref **place = genc_ref_data(guard);
        close((int)(place - guards));
        *place = NULL;
    }
}

static struct file *file_open(const char *path)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0 && errno == EMFILE) {
        genc_collect();
        close_dropped();
        descriptor = open(path, O_RDONLY | O_CLOEXEC);
    }
    struct file *file = descriptor < 0 ? NULL : genc_malloc_atomic(sizeof *file);
    if (!file || !(guards[descriptor] = genc_phantom_new(file, dropped)))
        err(1, "%s", path);
    genc_ref_set_data(guards[descriptor], &guards[descriptor]);
    file->descriptor = descriptor;
    return file;
}

static void file_check(const struct file *file)
{
    char byte;
    if (read(file->descriptor, &byte, 1) != 1)
        err(1, "read");
    genc_keep_alive(file); /* or it could be cleaned up while its descriptor is in use */
}

int main(void)
{
    struct rlimit limit = {DESCRIPTOR_LIMIT, DESCRIPTOR_LIMIT};
    dropped = genc_queue_new();
    if (genc_queue_fd(dropped) < 0 || setrlimit(RLIMIT_NOFILE, &limit) != 0)
        err(1, "set-up");

    const struct file *kept = file_open("/dev/zero");
    for (int i = 0; i < FILE_COUNT; i++) {
        file_check(file_open("/dev/zero"));
        close_dropped();
    }
    file_check(kept);
    printf("%d files opened and dropped, within %d descriptors\n", FILE_COUNT, DESCRIPTOR_LIMIT);
    return 0;
}
