/* The C library that the Go and Rust hosts call. */
#include "tests/hazards/hazard.h"

void *host_block_new(uint64_t id)
{
    return victim_new(BLOCK, id);
}

void host_block_check(void *block, uint64_t id)
{
    victim_check(block, BLOCK, id);
}

void host_leak(size_t bytes)
{
    leak(BLOCK, bytes);
}

int host_verdict(void)
{
    return verdict();
}
