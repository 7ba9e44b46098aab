/* So many blocks and references that genc's own tables want huge pages. */
#include "tests/faults/scenes/scene.h"

enum { BLOCKS = 1100000, REFERENCES = 100000, SIZE = 8 };

int main(void)
{
    slot *blocks = calloc(BLOCKS, sizeof *blocks);
    slot *references = calloc(REFERENCES, sizeof *references);
    if (!blocks || !references)
        return verdict_within(0);
    for (int i = 0; i < BLOCKS && (blocks[i] = malloc(SIZE)); i++)
        fill(blocks[i], SIZE, i);
    for (int i = 0; i < REFERENCES && blocks[i]; i++)
        references[i] = (i ? genc_weak_new : genc_soft_new)(blocks[i], NULL);
    genc_collect();
    genc_leaks_check();
    for (int i = 0; i < BLOCKS && blocks[i]; i++) {
        check(blocks[i], SIZE, i);
        EXPECT(i >= REFERENCES || !references[i] || genc_ref_get(references[i]) == blocks[i]);
    }
    return verdict_within(0);
}
