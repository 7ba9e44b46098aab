// The headers from C++: genc.hpp's allocator, objects and references.
#include <genc.hpp>
#include <genc_runtime.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <vector>

#define EXPECT(condition) expect(condition, #condition)

namespace
{

constexpr int many = 200;
std::atomic<int> destroyed;

void expect(bool holds, const char *condition)
{
    if (!holds) {
        std::fprintf(stderr, "failed: %s\n", condition);
        std::exit(EXIT_FAILURE);
    }
}

struct first_base {
    long padding[3] = {};
};

struct second_base {
    int id = 0;
};

struct node : first_base, second_base {
    explicit node(int number)
    {
        id = number;
    }

    ~node()
    {
        destroyed++;
    }
};

struct alignas(128) wide {
    char byte;
};

template <class T> using vector = std::vector<T, genc::allocator<T>>;

__attribute__((noinline)) void make_nodes(vector<node *> &kept,
                                          vector<genc::weak_ref<second_base>> &refs)
{
    for (int id = 0; id < many; id++) {
        node *made = genc::make_finalized<node>(id);
        refs.emplace_back(made);
        if (id % 2 == 0)
            kept.push_back(made);
    }
}

void references_and_finalizers()
{
    vector<node *> kept;
    vector<genc::weak_ref<second_base>> refs;
    make_nodes(kept, refs);
    genc::soft_ref<const int> soft = genc::make<const int>(7);
    genc_collect();
    genc_finalizers_wait();
    int cleared = 0;
    for (int id = 0; id < many; id++) {
        second_base *found = refs[id].get();
        cleared += !found;
        EXPECT(id % 2 || (found == kept[id / 2] && found->id == id));
    }
    EXPECT(cleared > many / 2 - 10 && destroyed == cleared);
    EXPECT(*soft.get() == 7 && !genc::weak_ref<int>().get());
    EXPECT(!genc::phantom_ref<node>(kept[0]).get());
}

void blocks_from_new_take_part()
{
    auto *number = new int(7);
    genc::weak_ref<int> ref = number;
    genc_collect();
    EXPECT(ref.get() == number);
    delete number;
    EXPECT(!ref.get());
}

void containers()
{
    using text = std::basic_string<char, std::char_traits<char>, genc::allocator<char>>;
    using table = std::map<int, text, std::less<int>, genc::allocator<std::pair<const int, text>>>;
    table *names = genc::make<table>();
    for (int key = 0; key < many; key++)
        names->emplace(key, text(100, 'x'));
    genc_collect();
    genc_description description;
    EXPECT(genc_describe(names->at(5).data(), &description) == 0);
    EXPECT(description.kind == GENC_KIND_ATOMIC && names->at(5) == text(100, 'x'));
    EXPECT(reinterpret_cast<uintptr_t>(vector<wide>(3).data()) % alignof(wide) == 0);
}

template <class Error, class Action> bool throws(Action action)
{
    try {
        action();
    } catch (const Error &) {
        return true;
    }
    return false;
}

void failures()
{
    static int global;
    auto too_much = [] { genc::allocator<char>().allocate(size_t(1) << 60); };
    EXPECT(throws<std::system_error>([] { return genc::weak_ref<int>(&global); }));
    EXPECT(throws<std::bad_alloc>(too_much));
    genc_set_oom_handler([](size_t) -> int { throw std::length_error("from the handler"); });
    EXPECT(throws<std::length_error>(too_much));
}

} // namespace

int main() // NOLINT(bugprone-exception-escape): any fails the test
{
    references_and_finalizers();
    blocks_from_new_take_part();
    containers();
    failures();
}
