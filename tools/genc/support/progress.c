#include "tools/genc/support/progress.h"

#include "tools/genc/support/clock.h"

#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

enum { QUIET_MS = 250, REFRESH_MS = 100 };

static bool shown;

void progress_show(const char *activity, size_t done, size_t total)
{
    static int64_t start_ms, due_ms;
    int64_t ms = clock_now_ns(CLOCK_MONOTONIC_COARSE) / NS_PER_MS;
    if (!start_ms) {
        start_ms = ms;
        due_ms = isatty(STDERR_FILENO) ? ms + QUIET_MS : INT64_MAX;
    }
    if (ms < due_ms)
        return;
    due_ms = ms + REFRESH_MS;
    shown = true;
    if (total)
        fprintf(stderr, "\rgenc: %s: %zu%%\033[K", activity, done * 100 / total);
    else
        fprintf(stderr, "\rgenc: %s: %.1f s\033[K", activity, (double)(ms - start_ms) / 1000);
}

void progress_clear(void)
{
    if (shown)
        fputs("\r\033[K", stderr);
    shown = false;
}
