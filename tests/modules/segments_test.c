/* What libelf finds in this process. */
#include "scan/modules/loader.h"
#include "scan/modules/segments.h"
#include "scan/roots/memory.h"
#include "scan/stop/world.h"
#include "tests/unit/unit.h"

#include <dlfcn.h>
#include <stdio.h>

enum { TLS_BYTES = 50000 };

static int in_data = 1;
static char in_bss[1 << 20];
__thread char in_tls[TLS_BYTES];

static void refresh_in_stop(void *is_done)
{
    *(bool *)is_done = !world_stop() && memory_prepare();
    if (*(bool *)is_done)
        segments_refresh();
    world_resume();
}

static void refresh(void)
{
    bool is_done = false;
    library_init();
    ck_assert_pstr_eq(world_enter(refresh_in_stop, &is_done), NULL);
    ck_assert(is_done);
    ck_assert_pstr_eq(modules_imprecision(), NULL);
}

static bool is_data(const void *address)
{
    ARRAY_EACH (data, &segments_get()->data)
        if (range_holds(data->range, (uintptr_t)address))
            return true;
    return false;
}

START_TEST(the_programs_data_and_tls_are_found)
{
    refresh();
    ck_assert(is_data(&in_data) && is_data(in_bss + sizeof in_bss - 1) && is_data(stdout));
    ck_assert(!is_data("constant") && !is_data(__builtin_frame_address(0)));
    size_t below_bytes = (size_t)((char *)__builtin_thread_pointer() - in_tls);
    ck_assert_uint_ge(segments_get()->tls_bytes, below_bytes);
    ck_assert_uint_lt(segments_get()->tls_bytes, TLS_BYTES + PAGE_BYTES);
}
END_TEST

START_TEST(a_library_comes_and_goes)
{
    static const char *const samples[] = {SAMPLES};
    refresh();
    uint64_t signature = segments_get()->signature;
    void *library = dlopen(samples[0], RTLD_NOW);
    const void *variable = dlsym(library, "exported");
    refresh();
    ck_assert(is_data(variable) && segments_get()->signature != signature);
    dlclose(library);
    refresh();
    ck_assert(!is_data(variable));
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, the_programs_data_and_tls_are_found);
    tcase_add_test(tests, a_library_comes_and_goes);
}
