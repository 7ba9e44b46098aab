/* A toy server with an ordinary bug: it never frees a reply. It knows nothing of genc, and prints
 * its peak memory as it goes. Run it as it is, then with LD_PRELOAD=libgenc.so. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { ROUNDS = 5, REQUESTS_PER_ROUND = 400000, REPLY_BYTES = 240 };

static char *reply_new(long request)
{
    char *reply = malloc(REPLY_BYTES);
    if (!reply) {
        perror("leaky");
        exit(EXIT_FAILURE);
    }
    snprintf(reply, REPLY_BYTES, "200 OK: here is item %ld", request);
    return reply;
}

static size_t serve(long request)
{
    char *reply = reply_new(request);
    return strlen(reply); // NOLINT(clang-analyzer-unix.Malloc): this is the leak
}

int main(void)
{
    long request = 0;
    size_t sent_bytes = 0;
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < REQUESTS_PER_ROUND; i++)
            sent_bytes += serve(request++);
        struct rusage usage;
        getrusage(RUSAGE_SELF, &usage);
        printf("%7ld requests, %8zu bytes sent, peak memory %3ld MiB\n", request, sent_bytes,
               usage.ru_maxrss / 1024);
    }
    return EXIT_SUCCESS;
}
