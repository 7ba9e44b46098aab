/* `bench_shapes NAME A B C` runs one shape and prints its figure. cases.txt has the limits. */
#include "shape.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

uint64_t random_state = 88172645463325252;

void fail(const char *what)
{
    perror(what);
    _Exit(1);
}

uint64_t random_bits(void)
{
    random_state ^= random_state << 13;
    random_state ^= random_state >> 7;
    random_state ^= random_state << 17;
    return random_state * 0x2545f4914f6cdd1d;
}

long status_mib(const char *key)
{
    char text[4096] = {0};
    int fd = open("/proc/self/status", O_RDONLY);
    const char *line = read(fd, text, sizeof text - 1) > 0 ? strstr(text, key) : NULL;
    if (!line)
        fail("cannot read /proc/self/status");
    close(fd);
    return strtol(line + strlen(key), NULL, 10) / KIB;
}

long rss_mib(void)
{
    return status_mib("VmRSS:");
}

long peak_mib(void)
{
    return status_mib("VmHWM:");
}

void *mapping(long bytes, int flags, int fd)
{
    void *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, fd, 0);
    if (start == MAP_FAILED)
        fail("cannot map memory");
    return start;
}

void **pointer_table(long count)
{
    return mapping(count * (long)sizeof(void *), MAP_PRIVATE | MAP_ANONYMOUS, -1);
}

int main(int argc, char **argv)
{
    const struct shape *const lists[] = {freeing_shapes, leaking_shapes, NULL};
    for (const struct shape *const *list = lists; argc == 5 && *list; list++)
        for (const struct shape *shape = *list; shape->name; shape++)
            if (strcmp(argv[1], shape->name) == 0) {
                long figure = shape->run(strtol(argv[2], NULL, 10), strtol(argv[3], NULL, 10),
                                         strtol(argv[4], NULL, 10));
                return printf("%ld\n", figure) < 0;
            }
    for (const struct shape *const *list = lists; *list; list++)
        for (const struct shape *shape = *list; shape->name; shape++)
            fprintf(stderr, "usage: %s %s %s\n", argv[0], shape->name, shape->arguments);
    return 2;
}
