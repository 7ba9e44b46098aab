"""Seeded draws of an encoding, a size, a holder and a kind of cycle. No named block may be damaged.

HIDDEN_SEEDS=FIRST:END tries others.
"""

import os
import random

from support import SMALL, Case

# One such name proves itself.
ABSOLUTE = """fixnum packed nan_box digits halves inverted negated big_endian number right rotated
    tagged counted safe_link hex upper_hex padded_hex swig decimal padded_decimal""".split()
RELATIVE = "from_self from_self32 self_minus xor_self".split()
# These two kinds show only in numbers.
KEYED = "keyed small_key byte_key plus_key key_minus from_base from_base32 low_half".split()
NARROW = ["from_self32"]
LINKED = "xor_list xor_ring offset_list".split()

TABLES = "table global stack mapping shuffled hashed records cells nested".split()
INSIDE = "chain branches".split()
LONE = "tree list".split()

CYCLES = [
    {},
    {"GENC_CYCLES": "minor", "GENC_TRACKER": "always", "GENC_VERIFY": "1"},
    {"GENC_CYCLES": "sliced", "GENC_TRACKER": "always", "GENC_VERIFY": "1"},
    {"GENC_SCANNER": "portable"},
]


# Draws that each take a path of their own through the search.
RARE_SEEDS = [156, 161, 262, 300, 461, 498, 653, 800, 823, 1028, 1081, 1101, 1495, 2388, 2491, 2701,
              3256, 3843, 5132, 5505, 5590, 6213, 7031]


def draw(seed):
    chance = random.Random(seed)
    codec = chance.choice(ABSOLUTE + RELATIVE + KEYED + LINKED)
    holder = chance.choice(["table"] if codec in LINKED else TABLES + INSIDE + LONE)
    if codec in KEYED + NARROW and holder in LONE:
        holder = chance.choice(TABLES)
    if codec == "from_self32" and holder in ("global", "stack", "mapping"):
        holder = "table"  # the heap is out of its reach
    block = int(2 ** chance.uniform(4, 11 if codec in KEYED + NARROW else 22))
    kept = max(6, 16 * block >> 20)
    words = [codec, chance.choice(["alone", "wrapper", "same", "late", "early"]), holder,
             f"block={block} kept={kept} ratio=2 slack={40 + kept} seed={seed}",
             f"amount={chance.randrange(64)} stride={chance.choice([8, 16, 24, 40])}",
             f"threads={chance.choice([1, 1, 3]) if block < 1 << 16 else 1}"]
    return " ".join(words), chance.choice(CYCLES)


class Names(Case):
    def test_named_blocks_stay_intact(self):
        seeds = range(*map(int, os.environ.get("HIDDEN_SEEDS", "0:100").split(":")))
        for seed in [*seeds, *RARE_SEEDS]:
            arguments, settings = draw(seed)
            with self.subTest(seed=seed):
                self.passes(f"keeper {arguments}", **SMALL, **settings)
