"""genc profile, on a program whose use of the heap is known."""

import json
import unittest
from pathlib import Path

from support import PROGRAMS, Case, functions

PHASES = PROGRAMS / "phases"
MIB = 2**20


def ranking(entries):
    return [(functions(entry)[0], entry["bytes"], entry["blocks"]) for entry in entries]


class Profile(Case):
    def profile(self, *arguments, **options):
        self.genc("profile", "-o", "heap.json", *arguments, **options)
        return json.loads(Path("heap.json").read_text())

    def test_the_peak_the_busiest_and_the_temporary(self):
        profile = self.profile(PHASES)
        self.assertEqual(ranking(profile["peak"]),
                         [("hold_spike", 200 * MIB, 1), ("lose_at_start", 8 * MIB, 1)])
        self.assertEqual(profile["peak_bytes"], 208 * MIB)
        self.assertEqual(ranking(profile["allocated"])[0], ("make_temporaries", 24000000, 1000000))
        self.assertEqual(ranking(profile["temporary"])[0], ("make_temporaries", 24000000, 1000000))
        self.assertEqual(profile["allocated_blocks"], 1000002)

    def test_text_and_the_programs_own_status(self):
        done = self.genc("profile", "sh", "-c", f"'{PHASES}'; exit 7", status=7)
        self.assertRegex(done.stderr, r"At the peak: 209715200 bytes .*\n    #0 hold_spike ")
        self.assertRegex(done.stderr,
                         r"Temporary: .* in 1000000 blocks.*\n    #0 make_temporaries ")
        self.assertIn("  In phases (pid ", done.stderr)

    def test_one_program_of_a_script(self):
        profile = self.profile("--only", "phases", "sh", "-c", f"'{PHASES}'; true")
        self.assertEqual(profile["peak_bytes"], 208 * MIB)


if __name__ == "__main__":
    unittest.main()
