#include "tools/genc/symbols/debuginfod.h"

#include "tools/genc/support/bytes.h"

#include <elfutils/libdwfl.h>

int debuginfod_open(const char *build_id, bool wants_debug_file)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo};
    const char *servers = getenv("DEBUGINFOD_URLS");
    if (!servers || !*servers || !*build_id)
        return -1;
    bytes id = {0};
    for (const char *pair = build_id; *pair; pair += 2)
        ARRAY_PUSH(id, (char)strtol((char[]){pair[0], pair[1], '\0'}, NULL, 16));

    int descriptor = -1;
    char *path = NULL;
    Elf *elf = NULL;
    Dwfl *session = dwfl_begin(&callbacks);
    Dwfl_Module *module = session ? dwfl_report_module(session, build_id, 0, 1) : NULL;
    if (module && dwfl_module_report_build_id(module, (void *)id.items, id.count, 0) == 0)
        descriptor = wants_debug_file
                         ? callbacks.find_debuginfo(module, NULL, build_id, 0, NULL, NULL, 0, &path)
                         : callbacks.find_elf(module, NULL, build_id, 0, &path, &elf);
    elf_end(elf);
    dwfl_end(session);
    free(path);
    free(id.items);
    return descriptor;
}
