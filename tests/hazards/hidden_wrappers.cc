/* Hidden and leaked blocks of one size come through the same strdup, operator new and realloc call.
 * Only the callers further out tell them apart. */
#include "hidden.h"

#include <new>

enum { WAYS = 3 };

static char text[BLOCK];
static slot hidden[WAYS][FEW];

static OPAQUE void *enlarge(void *block)
{
    return realloc(block, BLOCK);
}

template <int way, bool leaked> static OPAQUE void *make(uint64_t id)
{
    void *block = way == 0 ? strdup(text) : way == 1 ? operator new(BLOCK) : enlarge(malloc(8));
    fill(block, BLOCK, id);
    return veil(block);
}

template <int way> static void hide_beside_leak()
{
    for (size_t done = 0; done < LEAK_BYTES / 2; done += BLOCK) {
        if (done == LEAK_BYTES / 4)
            for (slot &place : hidden[way])
                place = make<way, false>((uintptr_t)&place);
        make<way, true>(0);
    }
}

int main()
{
    memset(text, 'x', BLOCK - 1);
    hide_beside_leak<0>();
    hide_beside_leak<1>();
    hide_beside_leak<2>();
    hidden_check(hidden[0], WAYS * FEW);
    return verdict();
}
