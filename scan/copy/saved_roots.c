#include "scan/copy/saved_roots.h"

#include "base/array.h"

#include <string.h>

/* Views stay aligned as their addresses are, to a cache line. */
enum { LINE_BYTES = 64 };

struct piece {
    struct root root;
    size_t offset;
};

static struct ARRAY(struct piece) pieces;
static struct byte_array contents;

void saved_roots_add(const struct root *root, void *most_bytes)
{
    const struct view *view = &root->view;
    size_t offset = align_up(contents.count, LINE_BYTES) + view->address % LINE_BYTES;
    contents.has_failed |= offset + view->size > *(const size_t *)most_bytes;
    if (contents.has_failed || !view->size || !ARRAY_RESERVE(&contents, offset + view->size))
        return;
    memcpy(contents.items + offset, view->bytes, view->size);
    contents.count = offset + view->size;
    ARRAY_PUSH(&pieces, (struct piece){*root, offset});
}

bool saved_roots_are_whole(void)
{
    return !contents.has_failed && !pieces.has_failed;
}

void saved_roots_visit(root_visitor *visit, void *context)
{
    ARRAY_EACH (piece, &pieces) {
        piece->root.view.bytes = (const unsigned char *)contents.items + piece->offset;
        visit(&piece->root, context);
    }
}

void saved_roots_release(void)
{
    ARRAY_RELEASE(&pieces);
    ARRAY_RELEASE(&contents);
}
