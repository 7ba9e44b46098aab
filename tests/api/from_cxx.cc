// The header works from C++, and blocks from operator new take part like any others.
#include <genc.h>

#include <vector>

int main()
{
    std::vector<genc_ref *> refs;
    auto *number = new int(7);
    refs.push_back(genc_weak_new(number, nullptr));
    genc_collect();
    bool kept = genc_ref_get(refs[0]) == number;
    delete number;
    return kept && genc_ref_get(refs[0]) == nullptr ? 0 : 1;
}
