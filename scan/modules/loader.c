#include "scan/modules/loader.h"

#include "base/own.h"
#include "base/sys.h"
#include "base/text.h"
#include "scan/modules/imprecision.h"
#include "scan/modules/symbol.h"
#include "scan/os/descriptor.h"
#include "scan/os/file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { HEAD_BYTES = 2048, PATH_BYTES = 512 };

struct load {
    struct library *library;
    const char *failure;
};

static struct stat first_root;

static long stat_root(struct stat *root)
{
    return sys_call(SYS_newfstatat, AT_FDCWD, "/", root, 0);
}

void library_init(void)
{
    stat_root(&first_root);
}

static bool root_is_unchanged(void)
{
    struct stat root = {0};
    return first_root.st_nlink && stat_root(&root) == 0 && root.st_dev == first_root.st_dev &&
           root.st_ino == first_root.st_ino;
}

/* Data is read rather than mapped. It comes last, so this also notices a truncated file. */
static bool map_segment(long file, struct segment segment)
{
    uintptr_t start = segment.range.start;
    if (segment.protection & PROT_WRITE)
        return sys_call(SYS_pread64, file, start, segment.file_bytes, segment.file_offset) ==
               (long)segment.file_bytes;
    size_t lead = start % PAGE_BYTES;
    return !sys_failed(sys_call(SYS_mmap, start - lead, segment.file_bytes + lead,
                                segment.protection, MAP_PRIVATE | MAP_FIXED, file,
                                segment.file_offset - lead));
}

static const char *map_image(struct image *image, long file)
{
    _Alignas(Elf64_Ehdr) char head[HEAD_BYTES];
    long head_bytes = sys_call(SYS_pread64, file, head, sizeof head, 0);
    if (head_bytes < 0)
        return "cannot be read";
    struct headers headers = headers_in(head, (size_t)head_bytes, 0);
    struct range extent = headers_extent(headers);
    struct headers rest = headers;
    struct segment dynamic;
    if (extent.start || !extent.end || !headers_next(&rest, PT_DYNAMIC, &dynamic))
        return "is not a shared library for this CPU";
    char *base = own_map(extent.end);
    bool is_mapped = base != NULL;
    headers.bias = (uintptr_t)base;
    for (struct segment segment; is_mapped && headers_next(&headers, PT_LOAD, &segment);)
        is_mapped = map_segment(file, segment);
    if (!is_mapped) {
        own_unmap(base, extent.end);
        return "cannot be mapped";
    }
    *image = (struct image){
        .map = {.l_addr = headers.bias, .l_ld = (Elf64_Dyn *)(base + dynamic.range.start)},
        .headers = headers_in(base, HEAD_BYTES, headers.bias)};
    return NULL;
}

/* A build may be run on a distribution that keeps its libraries elsewhere. */
static long open_library(const char *built_path)
{
    const struct link_map *libc = symbol_libc().dlfo_link_map;
    const char *slash = libc && libc->l_name[0] == '/' ? strrchr(libc->l_name, '/') : NULL;
    long file = file_open(built_path);
    if (file >= 0 || !slash)
        return file;
    char path[PATH_BYTES];
    text_format(path, sizeof path, "%.*s%s", (int)(slash - libc->l_name), libc->l_name,
                strrchr(built_path, '/'));
    return file_open(path);
}

static void map_file(void *argument)
{
    struct load *load = argument;
    long file = open_library(load->library->path);
    if (file < 0)
        return;
    load->failure = map_image(&load->library->image, file);
    sys_call(SYS_close, file);
}

static void give_up(struct library *library, const char *verb, const char *object)
{
    library->state = LIBRARY_UNUSABLE;
    imprecision_add("%s: %s %s%s%s", library->loss, library->path, verb, *object ? " " : "",
                    object);
}

static void run(struct library *library, void (*work)(void *argument), void *argument)
{
    struct linker_failure failure = linker_run(&library->image, work, argument);
    if (failure.verb)
        give_up(library, failure.verb, failure.object);
}

static void bind_functions(void *argument)
{
    struct library *library = argument;
    const struct link_map *map = &library->image.map;
    for (size_t i = 0; i < library->function_count; i++) {
        void *address = symbol_address(map, symbol_find(map, library->functions[i].name));
        if (!address) {
            give_up(library, "lacks", library->functions[i].name);
            return;
        }
        memcpy(library->functions[i].pointer, &address, sizeof address);
    }
    library->state = LIBRARY_USABLE;
}

static void load_library(struct library *library)
{
    struct load load = {library, "cannot be opened"};
    if (root_is_unchanged())
        descriptor_aside(map_file, &load);
    else
        load.failure = "is not trusted, as the root directory may have changed";
    if (load.failure)
        give_up(library, load.failure, "");
    else
        run(library, bind_functions, library);
}

bool library_run(struct library *library, void (*work)(void *argument), void *argument)
{
    if (library->state == LIBRARY_UNTRIED)
        load_library(library);
    if (library->state == LIBRARY_USABLE)
        run(library, work, argument);
    return library->state == LIBRARY_USABLE;
}
