/* Runs the plug-in: the one that it is linked with, or the one that its argument names. */
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **arguments)
{
    void *library = count > 1 ? dlopen(arguments[1], RTLD_NOW) : RTLD_DEFAULT;
    const char *(*run)(void) = (const char *(*)(void))dlsym(library, "plugin_run");
    const char *failure = run ? run() : dlerror();
    if (library)
        dlclose(library);
    if (failure)
        fprintf(stderr, "failed: %s\n", failure);
    return failure != NULL;
}
