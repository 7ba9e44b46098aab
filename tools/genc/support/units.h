/* Numbers as people read them. Results are values, so several fit in one printf call. */
#pragma once

#include <stdint.h>
#include <stdio.h>

struct words {
    char text[96];
};

/* "1 block", "4000 blocks" */
struct words units_count(int64_t count, const char *noun);
/* "512 B", "1.5 MiB" */
struct words units_size(int64_t bytes);
/* The same, with "3 MiB" for "3.0 MiB". */
struct words units_round_size(int64_t bytes);
/* "8 bytes in 1 block", "152000 bytes (148.4 KiB) in 4000 blocks" */
struct words units_amount(int64_t bytes, int64_t blocks);

/* In decimal. A large report has millions of numbers, and printf is slow. */
void units_write(FILE *out, uint64_t number);
