#include "tools/genc/process/preload.h"

#include "tools/genc/process/program.h"
#include "tools/genc/support/fail.h"
#include "tools/genc/support/memory.h"

#include <stdbool.h>
#include <sys/auxv.h>
#include <unistd.h>

/* The real path of the folder that holds the library. */
static char *find_library_folder(void)
{
    static const char *const places[] = {".", GENC_BIN_TO_LIB};
    char *home = realpath((const char *)getauxval(AT_EXECFN), NULL);
    if (!home)
        fail("cannot find the folder that genc runs from");
    *strrchr(home, '/') = '\0';
    for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
        char *library = formatted("%s/%s/%s", home, places[i], GENC_SONAME);
        bool found = access(library, R_OK) == 0;
        *strrchr(library, '/') = '\0';
        char *folder = found ? realpath(library, NULL) : NULL;
        free(library);
        if (folder) {
            free(home);
            return folder;
        }
    }
    fail("cannot find %s in %s or in %s/%s", GENC_SONAME, home, home, GENC_BIN_TO_LIB);
}

static void prepend(const char *variable, const char *entry)
{
    const char *list = getenv(variable) ?: "";
    size_t length = strlen(entry);
    if (strncmp(list, entry, length) == 0 && (!list[length] || list[length] == ':'))
        return;
    char *longer = formatted("%s%s%s", entry, *list ? ":" : "", list);
    setenv(variable, longer, true);
    free(longer);
}

static void preload(const char *folder, const char *soname)
{
    if (strpbrk(folder, ":;"))
        fail("the loader cannot preload from %s, since it splits paths at ':' and ';'", folder);
    if (strchr(folder, ' ')) {
        /* LD_PRELOAD is split at spaces too, but the search path is not. */
        prepend("LD_LIBRARY_PATH", folder);
        prepend("LD_PRELOAD", soname);
    } else {
        char *library = formatted("%s/%s", folder, soname);
        prepend("LD_PRELOAD", library);
        free(library);
    }
}

void preload_add_libgc(void)
{
    char *parent = find_library_folder();
    char *folder = formatted("%s/genc-libgc", parent);
    char *library = formatted("%s/libgc.so.1", folder);
    if (access(library, R_OK) != 0)
        fail("cannot find %s", library);
    preload(folder, "libgc.so.1");
    free(library);
    free(folder);
    free(parent);
}

void preload_arrange(const char *program)
{
    char *folder = find_library_folder();
    preload(folder, GENC_SONAME);
    free(folder);
    program_warn_if_closed(program);
}
