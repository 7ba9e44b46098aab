/* A known memory curve: 8 MiB lost at the start, then a pause; 200 MiB more, held for a pause;
 * and a
 * third pause. The argument is a pause in milliseconds. Without it, a million temporary blocks
 * follow. */
#include "subject.h"

#include <unistd.h>

enum { MIB = 1 << 20 };

static SEPARATE void lose_at_start(void)
{
    escape(malloc((size_t)8 * MIB));
}

static SEPARATE void hold_spike(useconds_t pause_us)
{
    void *spike = escape(malloc((size_t)200 * MIB));
    usleep(pause_us);
    free(spike);
    NO_TAIL_CALL();
}

static SEPARATE void make_temporaries(void)
{
    for (int i = 0; i < 1000000; i++)
        free(escape(malloc(24)));
}

int main(int count, char **arguments)
{
    useconds_t pause_us = count > 1 ? (useconds_t)strtoul(arguments[1], NULL, 10) * 1000 : 0;
    lose_at_start();
    scrub();
    usleep(pause_us);
    hold_spike(pause_us);
    usleep(pause_us);
    if (!pause_us)
        make_temporaries();
    scrub();
    return 0;
}
