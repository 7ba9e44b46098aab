/* A FUSE file is open while threads are stopped. Closing any copy of its descriptor would send the
 * server a flush, so only the program's own close may. Nor may genc ask the server anything, since
 * it might never answer. */
#include "hazard.h"

#include <linux/fuse.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/uio.h>

static void answer(int device, const struct fuse_in_header *request, void *body, size_t size)
{
    struct fuse_out_header header = {(uint32_t)(sizeof header + size), body ? 0 : -ENOSYS,
                                     request->unique};
    EXPECT(writev(device, (struct iovec[]){{&header, sizeof header}, {body, size}}, 2) > 0);
}

/* Serves a file system that is one empty file, until that is unmounted. */
static void serve(int device, int *request_count)
{
    static struct fuse_in_header request[FUSE_MIN_READ_BUFFER];
    while (read(device, request, sizeof request) > 0) {
        struct fuse_init_out start = {.major = FUSE_KERNEL_VERSION, .minor = 31};
        struct fuse_attr_out status = {.attr.mode = S_IFREG | 0600};
        struct fuse_open_out file = {0};
        ADD(*request_count, request->opcode != FUSE_RELEASE);
        if (request->opcode == FUSE_INIT)
            answer(device, request, &start, sizeof start);
        else if (request->opcode == FUSE_GETATTR)
            answer(device, request, &status, sizeof status);
        else if (request->opcode == FUSE_OPEN || request->opcode == FUSE_FLUSH)
            answer(device, request, &file, request->opcode == FUSE_OPEN ? sizeof file : 0);
        else
            answer(device, request, NULL, 0);
    }
    _exit(0);
}

int main(void)
{
    int device = open("/dev/fuse", O_RDWR);
    char settings[80];
    snprintf(settings, sizeof settings, "fd=%d,rootmode=100000,user_id=0,group_id=0", device);
    EXPECT(close(open("served", O_CREAT, 0600)) == 0);
    if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
        mount("none", "served", "fuse", 0, settings))
        fail(SKIPPED, "FUSE is not available");
    int *request_count = map(sizeof(int), MAP_SHARED | MAP_ANONYMOUS, -1);
    pid_t server = fork();
    if (server == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        serve(device, request_count);
    }
    int file = open("served", O_RDWR);
    EXPECT(close(device) == 0 && file >= 0);
    STORE(*request_count, 0);
    leak_while_parked(holder);
    EXPECT(LOAD(*request_count) == 0);
    EXPECT(close(file) == 0 && LOAD(*request_count) == 1);
    return verdict();
}
