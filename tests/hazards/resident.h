/* The process's resident memory now, rather than at its peak. */
#pragma once

#include "hazard.h"

static inline long resident_mb(void)
{
    char text[128] = "";
    long pages = 0;
    int fd = open("/proc/self/statm", O_RDONLY);
    EXPECT(read(fd, text, sizeof text - 1) > 0 && close(fd) == 0);
    EXPECT(sscanf(text, "%*d %ld", &pages) == 1);
    return pages * sysconf(_SC_PAGESIZE) / (long)MB;
}
