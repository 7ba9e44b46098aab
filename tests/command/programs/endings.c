/* Loses 1000 bytes, then takes each step that its arguments name. A child loses 200 bytes. */
#include "subject.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NOBODY = 65534 };

static SEPARATE void lose(size_t bytes)
{
    escape(malloc(bytes));
}

static SEPARATE void be_child(useconds_t delay_us)
{
    usleep(delay_us);
    lose(200);
    scrub();
    exit(0);
}

static SEPARATE void use_plugin(const char *path)
{
    void *plugin = dlopen(path, RTLD_NOW);
    ((void (*)(void))dlsym(plugin, "plugin_run"))();
    dlclose(plugin);
}

static SEPARATE void free_badly(void)
{
    char *block = escape(malloc(64)); /* line: allocation */
    char *again = escape(block);
    free(escape(block + 16));
    free(block);
    free(again); /* line: double */
    NO_TAIL_CALL();
}

/* Returns whether the step worked. */
static SEPARATE int take_step(const char *step, char **rest)
{
    if (strcmp(step, "fork") == 0) {
        if (fork() == 0)
            be_child(0);
        return wait(NULL) > 0;
    }
    if (strcmp(step, "orphan") == 0) {
        if (fork() == 0)
            be_child(300000);
    } else if (strcmp(step, "daemon") == 0) {
        if (fork() == 0) {
            usleep(100000);
            if (fork() == 0)
                be_child(100000);
            _exit(0);
        }
    } else if (strcmp(step, "exec") == 0) {
        return execvp(rest[0], rest) == 0;
    } else if (strcmp(step, "chdir") == 0) {
        return chdir("/") == 0;
    } else if (strcmp(step, "setuid") == 0) {
        return setgid(NOBODY) == 0 && setuid(NOBODY) == 0;
    } else if (strcmp(step, "close") == 0) {
        return fclose(stderr) == 0;
    } else if (strcmp(step, "_exit") == 0) {
        _exit(0);
    } else if (strcmp(step, "kill") == 0) {
        raise(SIGKILL);
    } else if (strcmp(step, "abort") == 0) {
        abort();
    } else if (strcmp(step, "fault") == 0) {
        *(volatile char *)escape(NULL) = 0;
    } else if (strcmp(step, "trap") == 0) {
        __builtin_trap();
    } else if (strcmp(step, "alarm") == 0) {
        raise(SIGALRM);
    } else if (strcmp(step, "pause") == 0) {
        return write(STDOUT_FILENO, "ready\n", 6) == 6 && pause() < 0;
    } else if (strcmp(step, "bad-frees") == 0) {
        free_badly();
    } else {
        use_plugin(step);
    }
    return 1;
}

int main(int count, char **arguments)
{
    lose(1000);
    for (int i = 1; i < count; i++) {
        scrub();
        if (!take_step(arguments[i], arguments + i + 1))
            return 1;
    }
    scrub();
    return 0;
}
