/* What a unit test provides to the shared main. */
#pragma once

#include <check.h>

/* Calls tcase_add_test for each of the file's tests. Each then runs in a process of its own. */
void unit_add_tests(TCase *tests);

/* Ends the calling test, for want of something that this machine lacks. Unless another test fails,
 * ctest then shows the program as skipped. */
__attribute__((noreturn)) void unit_skip(const char *reason);
