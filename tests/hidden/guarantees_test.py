"""What docs/safety.md promises about hidden pointers."""

import json
import re
import subprocess

from support import BUILD, PROGRAMS, SMALL, Case, environment

MB = 1 << 20
REASONS = {
    "fixnum": "shifted or packed",
    "number": "a double",
    "inverted": "inverted or negated",
    "big_endian": "byte-swapped",
    "digits": "split in two",
    "hex": "hex text",
    "decimal": "decimal text",
    "offset_list": "relative to its holder",
    "xor_list": "an XOR list",
    "keyed": "combined with a constant",
}
ARRAY_KINDS = ("counting32", "counting64", "moderate32", "moderate64", "negative32", "aligned32",
               "aligned64", "sparse8", "sparse16", "sparse32", "doubles", "sizes")
LAYOUTS = {
    "offsets among many integers": "from_self same records ratio=2 stride=8",
    "one round offset in long records": "from_self32 wrapper records block=16 ratio=2 stride=40",
    "offsets in longer records": "from_self32 wrapper records block=16 ratio=2 stride=200",
    "offsets that read as other names": "from_self same block=40 spread=8 stride=48 kept=46",
    "an offset of 8 to the next slot": "from_self32 alone chain block=28 skew=8",
    "an offset of 12 to the next slot": "from_self32 alone chain block=24 skew=4",
    "an offset of -16": "self_minus alone chain block=20",
    "a list that a pointer walks": "from_self wrapper list block=40 ratio=2 walks=2",
    "the same, of larger nodes": "from_self wrapper list block=1000 ratio=2 walks=2",
    "an XOR list of many sizes": "xor_list same block=208122 spread=104062 ratio=3 seed=17724",
    "an XOR ring of many sizes": "xor_ring late block=191 spread=96 ratio=1 seed=15530",
    "keyed names next to the loader's tables": "keyed wrapper global block=1980 spread=3960 "
                                               "ratio=3 stride=8 seed=19494",
    "keyed links among text": "from_base32 same chain block=103 ratio=2",
    "unaligned doubles": "number wrapper records block=400000 ratio=2 stride=12 skew=8",
}


class Safety(Case):
    def test_memory_pressure_gives_enomem_and_no_damage(self):
        for codec in ("fixnum", "hex", "keyed"):
            with self.subTest(codec):
                self.passes(f"pressure {codec} heap", GENC_MAX_HEAP="32M")
                self.passes(f"pressure {codec} address-space")

    def test_a_bounded_structure_survives_a_leak_through_its_wrapper(self):
        for level in ("O0", "O2"):
            with self.subTest(level):
                self.passes(f"wrapped_{level}")

    def test_each_of_several_xor_rings_is_kept(self):
        self.passes("keeper xor_ring early block=265 kept=6 ratio=2 threads=3", **SMALL)

    def test_mangled_pointers_are_no_keyed_names(self):
        for block in (200, 200000):
            with self.subTest(block):
                self.passes(f"jump_buffers {block}")

    def test_names_are_found_in_odd_layouts(self):
        for title, arguments in LAYOUTS.items():
            with self.subTest(title):
                size = "" if "kept=" in arguments else "kept=6"
                self.passes(f"keeper {arguments} {size} slack=60", **SMALL)

    def test_chance_names_keep_no_dead_queue(self):
        for kind in ("random", "text", "integers", "pointers", "filled"):
            with self.subTest(kind):
                self.passes(f"dead_queue {kind}")

    def test_integers_keep_no_dead_arrays(self):
        for kind in ARRAY_KINDS:
            for size in (100, 3000, 60000, 500000):
                with self.subTest(kind=kind, size=size):
                    self.passes(f"dead_arrays {kind} {size}")


class Reasons(Case):
    def test_the_log_says_what_is_kept_and_why(self):
        for codec, reason in REASONS.items():
            with self.subTest(codec):
                log = self.passes(f"keeper {codec} alone kept=8", GENC_LOG="stderr", **SMALL)
                last = re.findall(r"cycle=.*", log)[-1]
                self.assertIn(f'named_by="{reason}"', last)
                self.assertAlmostEqual(int(re.search(r" named=(\d+)", last)[1]), 7 * MB,
                                       delta=2 * MB)

    def test_a_program_that_loses_nothing_is_not_searched(self):
        log = self.passes("keeper plain alone kept=8", GENC_LOG="stderr", **SMALL)
        self.assertEqual(set(re.findall(r"search_us=(\d+)", log)), {"0"})

    def kept(self, command, settings):
        arguments = [PROGRAMS / "hidden_keeper", *command.split(), "waits=1"]
        with subprocess.Popen(arguments, env=environment(settings), stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as keeper:
            keeper.stdout.readline()
            stat = subprocess.check_output([BUILD / "genc", "stat", "--format", "json",
                                            str(keeper.pid)], timeout=60)
        self.assertEqual(keeper.returncode, 0)
        return max(json.loads(stat)["kept"], key=lambda kept: kept["bytes"])

    def test_stat_says_what_has_names(self):
        kept = self.kept("hex alone kept=8", SMALL)
        self.assertRegex(kept["reason"], "encoded pointers.*hex text")
        self.assertGreater(kept["bytes"], 5 * MB)

    def test_stat_says_what_is_too_little_to_reclaim(self):
        kept = self.kept("mangled alone kept=8", {"GENC_COLLECT_EVERY": "1M"})
        self.assertIn("GENC_QUARANTINE", kept["reason"])
        self.assertGreater(kept["bytes"], 5 * MB)
