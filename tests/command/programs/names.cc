// Leaks from functions whose names need demangling.
#include "subject.h"

namespace shop
{

template <typename Item> struct Basket {
    SEPARATE void fill(int count);

    __attribute__((always_inline)) static Item *grow(int count)
    {
        return new Item[count]; /* line: grow */
    }
};

template <typename Item> void Basket<Item>::fill(int count)
{
    escape(grow(count));
}

template struct Basket<long>;

} // namespace shop

int main(int count, char **)
{
    shop::Basket<long>().fill(count + 4);
    scrub();
}
