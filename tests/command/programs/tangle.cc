// Leaks that suppression rules can tell apart: by new and through the C++ library, and cycles and
// shared blocks that cross from one function to another.
#include "subject.h"

#include <map>
#include <new>
#include <string>
#include <vector>

struct Node {
    Node *next;
};

static SEPARATE Node *make(size_t bytes)
{
    return static_cast<Node *>(escape(calloc(1, bytes)));
}

#define MAKER(name, bytes)                                                                         \
    static SEPARATE Node *name()                                                                   \
    {                                                                                              \
        return static_cast<Node *>(escape(make(bytes)));                                           \
    }

MAKER(make_first, 100)
MAKER(make_second, 200)
MAKER(make_shared, 400)
MAKER(make_left, 800)
MAKER(make_right, 1600)

static SEPARATE void lose_graph()
{
    Node *first = make_first(), *second = make_second();
    first->next = second;
    second->next = first;
    Node *shared = make_shared(), *left = make_left(), *right = make_right();
    left->next = right->next = shared;
    NO_TAIL_CALL();
    escape(first);
}

static SEPARATE void lose_by_new()
{
    escape(new int[10]);
    escape(new long);
    escape(new (std::nothrow) char[7]);
}

static SEPARATE void lose_string()
{
    auto *text = new std::string;
    escape(&text->append(300, 'x'));
}

static SEPARATE void lose_map()
{
    auto *table = new std::map<std::string, std::vector<int>>;
    (*table)["key"].push_back(1); /* line: map */
    escape(table);
}

int main()
{
    lose_graph();
    lose_by_new();
    lose_string();
    lose_map();
    scrub();
}
