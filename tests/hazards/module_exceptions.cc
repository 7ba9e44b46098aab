/* A dlopen'd C++ library throws while another thread leaks. The only pointers are in exception
 * objects, which are known only to the late-loaded C++ runtime while the stack unwinds. */
#ifdef MODULE
namespace
{
struct Parcel {
    void *volatile slots[64];
    explicit Parcel(void (*make)(void *volatile *, int))
    {
        make(slots, 64);
    }
};

struct CallOnUnwind {
    void (*function)();
    ~CallOnUnwind()
    {
        function();
    }
};
} // namespace

extern "C" void throw_and_catch(void (*make)(void *volatile *, int), void (*unwinding)(),
                                void (*check)(void *volatile *, int))
{
    try {
        CallOnUnwind guard{unwinding};
        throw Parcel(make);
    } catch (Parcel &parcel) {
        check(parcel.slots, 64);
    }
}
#else
#include "hazard.h"

using Action = void(slot *, int);
using Thrower = void(Action *, void (*)(), Action *);

static void linger()
{
    scrub();
    sleep_until(now_ms() + 100);
}

static void *keep_throwing(void *symbol)
{
    Thrower *throw_and_catch = reinterpret_cast<Thrower *>(symbol);
    Action *skip = [](slot *, int) {};
    do {
        throw_and_catch(victims_make, linger, victims_check);
        for (int i = 0; i < 1000; i++)
            throw_and_catch(skip, scrub, skip);
    } while (leaking());
    return nullptr;
}

int main()
{
    warm_up(BLOCK);
    pthread_t thread = start(leaker, nullptr);
    void *symbol = module_symbol(module_open(), "throw_and_catch");
    pthread_t thrower = start(keep_throwing, symbol);
    keep_throwing(symbol);
    join(thrower);
    join(thread);
    return verdict();
}
#endif
