/* The calls with which the program changes its mappings, those of the heap's blocks included. */
#pragma once

/* Before any call through libc's `syscall`, and after one that succeeded. */
void page_calls_before(long number, const long arguments[6]);
void page_calls_after(long number, const long arguments[6], long result);
