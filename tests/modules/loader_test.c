/* The private loader, on a library that is built in the ways that distributions build them. */
#include "base/compiler.h"
#include "scan/modules/imprecision.h"
#include "scan/modules/loader.h"
#include "scan/stop/world.h"
#include "tests/unit/unit.h"

#include <gnu/lib-names.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const char *const samples[] = {SAMPLES};

static int (*function)(const char *text);
static struct library_function binding = {.pointer = &function};
static struct library library = {.loss = "all is lost", .functions = &binding, .function_count = 1};
static bool has_run;
static int result;

static void call(void *unused)
{
    (void)unused;
    result = function("some text");
}

static void call_in_library(void *unused)
{
    has_run = library_run(&library, call, unused);
}

static void *call_again(void *unused)
{
    ck_assert_pstr_eq(world_enter(call_in_library, NULL), NULL);
    return unused;
}

static bool run(const char *path, const char *name)
{
    library_init();
    library.path = path;
    binding.name = name;
    call_again(NULL);
    return has_run;
}

static void expect_failure(const char *path, const char *name, const char *why)
{
    ck_assert(!run(path, name));
    char expected[300];
    snprintf(expected, sizeof expected, "all is lost: %s %s", path, why);
    ck_assert_pstr_eq(modules_imprecision(), expected);
    call_again(NULL);
    ck_assert(!has_run);
    ck_assert_pstr_eq(modules_imprecision(), expected);
}

/* A copy of the first sample, which the test may alter before it is loaded. */
static struct copy {
    char path[32];
    int descriptor;
    char *bytes;
} copy_sample(void)
{
    static char contents[1 << 20];
    FILE *file = fopen(samples[0], "rb");
    size_t size = fread(contents, 1, sizeof contents, file);
    fclose(file);
    struct copy copy = {.descriptor = memfd_create("sample", 0)};
    ck_assert_int_eq(write(copy.descriptor, contents, size), size);
    copy.bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, copy.descriptor, 0);
    snprintf(copy.path, sizeof copy.path, "/proc/%d/fd/%d", getpid(), copy.descriptor);
    return copy;
}

static Elf64_Rela *first_relocation(struct copy copy, unsigned type)
{
    const Elf64_Ehdr *file = (const void *)copy.bytes;
    const Elf64_Shdr *section = (const void *)(copy.bytes + file->e_shoff);
    for (size_t count = file->e_shnum; count--; section++) {
        Elf64_Rela *entries = (void *)(copy.bytes + section->sh_offset);
        for (size_t i = 0; section->sh_type == SHT_RELA && i < section->sh_size / sizeof *entries;
             i++)
            if (ELF64_R_TYPE(entries[i].r_info) == type)
                return &entries[i];
    }
    ck_abort_msg("the sample has no relocation of type %u", type);
    return NULL;
}

START_TEST(each_build_runs_with_one_set_of_thread_locals)
{
    ck_assert_msg(run(samples[_i], "sample_count"), "%s", modules_imprecision());
    ck_assert_int_eq(result, 41);
    pthread_t thread;
    pthread_create(&thread, NULL, call_again, NULL);
    pthread_join(thread, NULL);
    ck_assert_int_eq(result, 42);
    call_again(NULL);
    ck_assert_int_eq(result, 43);
    ck_assert_ptr_null(modules_imprecision());
}
END_TEST

/* What -z mark-plt writes, for linkers that lack the option. */
START_TEST(the_addend_of_a_jump_slot_is_ignored)
{
    struct copy copy = copy_sample();
    for (Elf64_Rela *entry = first_relocation(copy, R_X86_64_JUMP_SLOT);
         ELF64_R_TYPE(entry->r_info) == R_X86_64_JUMP_SLOT; entry++)
        entry->r_addend = 0x1230;
    ck_assert(run(copy.path, "sample_count"));
    ck_assert_int_eq(result, 41);
}
END_TEST

START_TEST(a_missing_import_is_named_when_it_is_called)
{
    expect_failure(samples[0], "sample_reach_out", "calls in_dependency");
}
END_TEST

START_TEST(a_missing_function_is_named)
{
    expect_failure(samples[0], "absent", "lacks absent");
}
END_TEST

START_TEST(an_unknown_relocation_is_refused)
{
    struct copy copy = copy_sample();
    first_relocation(copy, R_X86_64_RELATIVE)->r_info = 200;
    expect_failure(copy.path, "sample_count", "has an unknown kind of relocation");
}
END_TEST

START_TEST(a_relocation_of_read_only_memory_is_refused)
{
    struct copy copy = copy_sample();
    first_relocation(copy, R_X86_64_RELATIVE)->r_offset = 0;
    expect_failure(copy.path, "sample_count", "has a relocation outside its data");
}
END_TEST

START_TEST(a_truncated_file_is_refused)
{
    struct copy copy = copy_sample();
    ck_assert_int_eq(ftruncate(copy.descriptor, _i ? 5000 : 100), 0);
    expect_failure(copy.path, "sample_count",
                   _i ? "cannot be mapped" : "is not a shared library for this CPU");
}
END_TEST

START_TEST(a_missing_file_is_named)
{
    expect_failure("/nowhere/libabsent.so", "sample_count", "cannot be opened");
}
END_TEST

START_TEST(a_library_is_also_found_beside_libc)
{
    expect_failure("/nowhere/" LIBDL_SO, "absent", "lacks absent");
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_build_runs_with_one_set_of_thread_locals, 0,
                        GENC_COUNT(samples));
    tcase_add_test(tests, the_addend_of_a_jump_slot_is_ignored);
    tcase_add_test(tests, a_missing_import_is_named_when_it_is_called);
    tcase_add_test(tests, a_missing_function_is_named);
    tcase_add_test(tests, an_unknown_relocation_is_refused);
    tcase_add_test(tests, a_relocation_of_read_only_memory_is_refused);
    tcase_add_loop_test(tests, a_truncated_file_is_refused, 0, 2);
    tcase_add_test(tests, a_missing_file_is_named);
    tcase_add_test(tests, a_library_is_also_found_beside_libc);
}
