#include "tools/genc/symbols/owner.h"

#include "tools/genc/support/strings.h"

bool owner_is_system_path(const char *path)
{
    static const char *const folders[] = {"/bin/",       "/sbin/",        "/lib/",      "/lib64/",
                                          "/usr/bin/",   "/usr/sbin/",    "/usr/lib/",  "[vdso]",
                                          "/usr/lib64/", "/usr/libexec/", "linux-vdso", NULL};
    return string_starts_any(path, folders);
}

enum owner owner_of(const char *module_path, const char *function, const char *file)
{
    static const char *const modules[] = {"libc.so",     "libm.so",   "libstdc++.so",
                                          "libgcc_s.so", "libc++.so", "libc++abi.so",
                                          "ld-linux",    NULL};
    static const char *const namespaces[] = {"std::", "__gnu_cxx::", NULL};
    if ((module_path && string_starts_any(basename(module_path), modules)) ||
        string_starts_any(function, namespaces) || string_starts(file, "/usr/include/") ||
        (file && strstr(file, "/include/c++/")) ||
        (!file && string_starts(function, "operator new")))
        return OWNER_RUNTIME;
    return owner_is_system_path(module_path) ? OWNER_SYSTEM : OWNER_USER;
}

bool owner_is_allocator(const char *function)
{
    static const char *const endings[] = {"alloc",  "allocate", "reallocarray", "strdup", "strndup",
                                          "memdup", NULL};
    if (!function)
        return false;
    const char *end = function + strcspn(function, "(");
    for (const char *const *ending = endings; *ending; ending++) {
        size_t length = strlen(*ending);
        if ((size_t)(end - function) >= length && strncasecmp(end - length, *ending, length) == 0)
            return true;
    }
    return string_starts(function, "operator new");
}
