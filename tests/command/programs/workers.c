/* A master that starts a worker for each line "start" of its input, and ends its oldest for "stop".
 * For "work", each worker loses 1000 blocks of 4000 bytes. It echoes each line once that is done.
 * With an argument, workers give up root. */
#include "subject.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NOBODY = 65534, WORKERS_MAX = 16 };

static SEPARATE void lose_in_request(void)
{
    escape(memset(malloc(4000), 1, 4000));
}

static SEPARATE void handle_requests(void)
{
    for (volatile int i = 0; i < 1000; i++)
        lose_in_request();
    scrub();
}

static SEPARATE void be_worker(int master, int drops_root)
{
    if (drops_root && (setgid(NOBODY) != 0 || setuid(NOBODY) != 0))
        abort();
    for (char order = 0; write(master, "", 1) == 1 && read(master, &order, 1) == 1 && order;)
        handle_requests();
    _exit(0);
}

static void await(int worker)
{
    if (read(worker, &(char){0}, 1) != 1)
        abort();
}

static void stop(int worker)
{
    if (write(worker, "", 1) != 1 || wait(NULL) < 0)
        abort();
}

int main(int count, char **arguments)
{
    (void)arguments;
    int workers[WORKERS_MAX], first = 0, end = 0, pair[2];
    char line[64] = "ready\n";
    while (fputs(line, stdout), fflush(stdout), fgets(line, sizeof line, stdin)) {
        if (strcmp(line, "start\n") == 0 && end < WORKERS_MAX &&
            socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0) {
            if (fork() == 0) {
                close(pair[0]);
                be_worker(pair[1], count > 1);
            }
            close(pair[1]);
            await(workers[end++] = pair[0]);
        }
        if (strcmp(line, "stop\n") == 0 && first < end)
            stop(workers[first++]);
        for (int i = first; strcmp(line, "work\n") == 0 && i < end; i++)
            if (write(workers[i], "w", 1) == 1)
                await(workers[i]);
    }
    while (first < end)
        stop(workers[first++]);
    return 0;
}
