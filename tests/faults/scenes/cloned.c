/* Cycles that a copy of the process marks: beside shared memory, and one cut short by setgid. */
#include "tests/faults/scenes/scene.h"

static slot places[FEW];

int main(void)
{
    slot *shared = map(MB, MAP_SHARED | MAP_ANONYMOUS, -1);
    for (int round = 0; round < 8; round++) {
        churn(round % 2 ? shared : places, 3000);
        if (round == 5)
            EXPECT(setgid(getgid()) == 0);
        sleep_until(now_ms() + 2);
    }
    churn(shared, FEW);
    churn(places, FEW);
    return verdict_within(0);
}
