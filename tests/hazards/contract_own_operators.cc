/* A program that replaces only the plain operators gets the calls of the others too. */
/* skip-modes: verify untracked */
#include "hazard.h"

#include <new>
#include <string>

static volatile int new_calls, delete_calls;

OPAQUE void *operator new(size_t size)
{
    new_calls = new_calls + 1;
    return malloc(size);
}

OPAQUE void operator delete(void *block) noexcept
{
    delete_calls = delete_calls + 1;
    free(block);
}

OPAQUE void operator delete(void *block, size_t) noexcept
{
    operator delete(block);
}

int main()
{
    slot many = operator new[](BLOCK), quiet = operator new(BLOCK, std::nothrow);
    operator delete[](many);
    operator delete(quiet, std::nothrow);
    std::string().reserve(BLOCK);
    EXPECT(new_calls == 3 && delete_calls == 3);
    return verdict();
}
