/* Runs commands in turn and records what each cost.
 *
 *     measure OUTPUT ROUNDS [NAME=VALUE...] PROGRAM [ARGUMENT...] [--next [NAME=VALUE...] ...]...
 *
 * OUTPUT gets a line per run: the command's index, its exit status, wall and CPU seconds, and peak
 * KiB. A child's peak starts at its parent's size, so the parent must be a program this small. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { MOST_COMMANDS = 64, STATUS_NOT_RUN = 127, STATUS_SIGNAL_BASE = 128 };

static double now_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double timeval_seconds(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static _Noreturn void die(const char *what)
{
    perror(what);
    _exit(STATUS_NOT_RUN);
}

static _Noreturn void become(char **command)
{
    for (; *command && **command != '/' && strchr(*command, '='); command++)
        putenv(*command);
    errno = EINVAL;
    if (!*command)
        die("no program");
    execvp(*command, command);
    die(*command);
}

static void measure(FILE *output, int index, char **command)
{
    double start = now_seconds();
    pid_t child = fork();
    if (child == 0)
        become(command);
    int status;
    struct rusage usage;
    if (child < 0 || wait4(child, &status, 0, &usage) < 0)
        die("measure");
    double wall = now_seconds() - start;
    fprintf(output, "%d %d %.9f %.6f %ld\n", index,
            WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_SIGNAL_BASE + WTERMSIG(status), wall,
            timeval_seconds(usage.ru_utime) + timeval_seconds(usage.ru_stime), usage.ru_maxrss);
}

int main(int argc, char **argv)
{
    if (argc < 4) {
        fputs("usage: measure OUTPUT ROUNDS COMMAND [--next COMMAND]...\n", stderr);
        return 2;
    }
    char **commands[MOST_COMMANDS] = {argv + 3};
    int count = 1;
    for (int i = 3; i < argc; i++) {
        if (strcmp(argv[i], "--next") != 0)
            continue;
        errno = E2BIG;
        if (count == MOST_COMMANDS)
            die("measure");
        argv[i] = NULL;
        commands[count++] = argv + i + 1;
    }
    FILE *output = fopen(argv[1], "we");
    if (!output)
        die(argv[1]);
    for (long round = strtol(argv[2], NULL, 10); round > 0; round--)
        for (int i = 0; i < count; i++)
            measure(output, i, commands[i]);
    return fclose(output) != 0;
}
