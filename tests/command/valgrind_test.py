"""genc leaks must call lost exactly what Valgrind calls definitely or indirectly lost."""

import re
import unittest

from support import PROGRAMS, Case, require

# Valgrind's heap is usually near 75 million, where a count of CPU cycles may pass for a pointer.
HIGH_HEAP = "--aspace-minaddr=0x200000000"


class Agreement(Case):
    def compare(self, *command, **options):
        log = self.call("valgrind", "--leak-check=summary", HIGH_HEAP, *command, **options).stderr
        found = re.findall(r"(?:definitely|indirectly) lost: (\d+) bytes in (\d+) blocks",
                           log.replace(",", ""))
        expected = [sum(int(amount[i]) for amount in found) for i in (0, 1)]
        report = self.leaks(*command, status=23 if expected[1] else 0, **options)
        self.assertEqual([report["lost_bytes"], report["lost_blocks"]], expected)
        return report

    def test_every_shape_of_leak(self):
        self.assertGreater(self.compare(PROGRAMS / "leaks")["indirect_blocks"], 0)

    def test_a_clean_program(self):
        self.assertEqual(self.compare(PROGRAMS / "leaks", "0")["leaks"], [])

    def test_leaks_beside_a_cache(self):
        self.assertEqual(self.compare(PROGRAMS / "server", input="\n" * 20)["lost_blocks"], 2000)


def setUpModule():
    require("valgrind")


if __name__ == "__main__":
    unittest.main()
