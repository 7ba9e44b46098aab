/* patterns KEPT LEAKED
 * Fontconfig's patterns hold their elements by an offset from the pattern itself. */
#include "tests/hazards/hazard.h"

#include <fontconfig/fontconfig.h>

static FcPattern *make(int weight)
{
    FcPattern *pattern = FcPatternCreate();
    FcPatternAddString(pattern, FC_FAMILY, (const FcChar8 *)"serif");
    FcPatternAddInteger(pattern, FC_WEIGHT, weight);
    return pattern;
}

int main(int argc, char **argv)
{
    EXPECT(argc == 3);
    int kept_count = (int)strtol(argv[1], NULL, 10);
    FcPattern **kept = calloc((size_t)kept_count, sizeof(FcPattern *));
    EXPECT(kept);
    for (int i = 0; i < kept_count; i++)
        kept[i] = make(i);
    for (long i = strtol(argv[2], NULL, 10); i > 0; i--)
        make(-1);
    for (int weight; victims_seen < kept_count; victims_seen++)
        victims_damaged +=
            FcPatternGetInteger(kept[victims_seen], FC_WEIGHT, 0, &weight) != FcResultMatch ||
            weight != victims_seen;
    return verdict_within(0);
}
