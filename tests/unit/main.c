/* Runs one file's Check tests. */
#include "tests/unit/unit.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Only there to end a hang: no test is timed. */
enum { TIMEOUT_SECONDS = 120 };

enum { EXIT_SKIPPED = 77 };

static bool *has_skipped; /* shared with the tests' processes */

void unit_skip(const char *reason)
{
    dprintf(STDOUT_FILENO, "skipped: %s\n", reason);
    *has_skipped = true;
    _exit(EXIT_SUCCESS);
}

int main(void)
{
    has_skipped = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (has_skipped == MAP_FAILED)
        return EXIT_FAILURE;

    TCase *tests = tcase_create("unit");
    tcase_set_timeout(tests, TIMEOUT_SECONDS);
    unit_add_tests(tests);

    Suite *suite = suite_create(program_invocation_short_name);
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    if (!passed)
        return EXIT_FAILURE;
    return *has_skipped ? EXIT_SKIPPED : EXIT_SUCCESS;
}
