/* Large blocking writes through stdio and write(2) arrive whole while another thread leaks. */
/* env: GENC_COLLECT_EVERY=4M */
/* skip-modes: verify untracked */
#include "hazard.h"

#include <sys/socket.h>

enum { WORDS = 1 << 17 };

static void *drain(void *descriptor)
{
    FILE *stream = fdopen((int)(intptr_t)descriptor, "r");
    uint64_t word = 0;
    for (size_t count = 0; fread(&word, sizeof word, 1, stream) == 1; count++) {
        EXPECT(word == pattern(0, count % WORDS));
        if (count % (WORDS / 8) == 0)
            EXPECT(usleep(1000) == 0);
    }
    EXPECT(!ferror(stream));
    return NULL;
}

static void *feed(void *use_socket)
{
    int ends[2];
    EXPECT((use_socket ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : pipe(ends)) == 0);
    pthread_t reader = start(drain, (void *)(intptr_t)ends[0]);
    FILE *stream = fdopen(ends[1], "w");
    void *data = block_new(WORDS * 8, 0);
    while (leaking()) {
        EXPECT(fwrite(data, 8, WORDS, stream) == WORDS && fflush(stream) == 0);
        EXPECT(write(ends[1], data, WORDS * 8) == WORDS * 8);
    }
    EXPECT(fclose(stream) == 0);
    return join(reader);
}

int main(void)
{
    pthread_t by_pipe = start(feed, NULL), by_socket = start(feed, "socket");
    leak_for(300);
    join(by_pipe);
    join(by_socket);
    return verdict();
}
