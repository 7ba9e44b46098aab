#include "gc/collect/saved_roots.h"

#include "base/array.h"
#include "gc/collect/state/client.h"

#include <string.h>

/* Views stay aligned as their addresses are, to a cache line. */
enum { LINE_BYTES = 64 };

struct piece {
    uintptr_t address;
    size_t offset, size;
};

static struct ARRAY(struct piece) pieces;
static struct byte_array contents;

static void save(const struct root *root, void *most_bytes)
{
    const struct view *view = &root->view;
    size_t offset = align_up(contents.count, LINE_BYTES) + view->address % LINE_BYTES;
    contents.has_failed |= offset + view->size > *(const size_t *)most_bytes;
    if (contents.has_failed || !view->size || !ARRAY_RESERVE(&contents, offset + view->size))
        return;
    memcpy(contents.items + offset, view->bytes, view->size);
    contents.count = offset + view->size;
    ARRAY_PUSH(&pieces, (struct piece){view->address, offset, view->size});
}

bool saved_roots_take(size_t most_bytes, struct roots_report *report)
{
    return !client_visit_all_roots(save, &most_bytes, false, report) && !contents.has_failed &&
           !pieces.has_failed;
}

const char *saved_roots_visit(root_visitor *visit)
{
    ARRAY_EACH (piece, &pieces) {
        const unsigned char *bytes = (const unsigned char *)contents.items + piece->offset;
        visit(&(struct root){.name = "", .view = {piece->address, bytes, piece->size}}, NULL);
    }
    return NULL;
}

void saved_roots_release(void)
{
    ARRAY_RELEASE(&pieces);
    ARRAY_RELEASE(&contents);
}
