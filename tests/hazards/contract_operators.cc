/* Every operator new and delete reaches genc directly, and failure behaves as the standard says. */
/* link: -Wl,-z,now */
/* skip-modes: glibc verify untracked */
#include "hazard.h"

#include <initializer_list>
#include <new>

/* clang declares it only on request. */
void operator delete(void *block, size_t size) noexcept;

static int handler_calls;

static void give_up_at_third_call()
{
    if (++handler_calls == 3)
        std::set_new_handler(nullptr);
}

template <typename... Rest> static void check_overloads(size_t alignment, Rest... rest)
{
    for (size_t size : {size_t(0), size_t(40), size_t(5000), MB}) {
        slot one = operator new(size, rest...), many = operator new[](size, rest...);
        EXPECT(one && many && one != many);
        EXPECT((uintptr_t)one % alignment == 0 && (uintptr_t)many % alignment == 0);
        fill(one, size, 1);
        fill(many, size, 2);
        check(one, size, 1);
        operator delete(one, rest...);
        operator delete[](many, rest...);
    }
}

template <typename... Rest> static bool throws(Rest... rest)
{
    volatile size_t absurd = SIZE_MAX / 4;
    handler_calls = 0;
    std::set_new_handler(give_up_at_third_call);
    bool has_thrown = false;
    try {
        slot block = operator new[](absurd, rest...);
        EXPECT(!block);
    } catch (const std::bad_alloc &) {
        has_thrown = true;
    }
    EXPECT(handler_calls == 3);
    return has_thrown;
}

/* Where this program's calls of operator new go. */
static const char *module_of_new()
{
    const unsigned char *stub;
    __asm__("lea _Znwm@PLT(%%rip), %0" : "=r"(stub));
    while (stub[0] != 0xff || stub[1] != 0x25) /* jmp *offset(%rip) */
        stub++;
    int32_t offset;
    memcpy(&offset, stub + 2, sizeof offset);
    Dl_info info;
    EXPECT(dladdr(*(void *const *)(stub + 6 + offset), &info));
    return info.dli_fname;
}

int main()
{
    const std::align_val_t wide{512};
    EXPECT(strstr(module_of_new(), "libgenc"));
    check_overloads(16);
    check_overloads(16, std::nothrow);
    check_overloads(512, wide);
    check_overloads(512, wide, std::nothrow);
    EXPECT(throws() && throws(wide) && !throws(std::nothrow) && !throws(wide, std::nothrow));
    for (size_t i = 0; i < LEAK_BYTES / BLOCK; i++) {
        slot block = operator new(BLOCK);
        fill(block, BLOCK, 0);
        if (i % 2)
            operator delete(block, BLOCK);
    }
    return verdict_within(100);
}
