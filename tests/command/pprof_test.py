"""pprof output, in the real pprof."""

import unittest

from support import PROGRAMS, Case, line_of, require


class Pprof(Case):
    def pprof(self, *options):
        done = self.call("go", "tool", "pprof", "-unit=B", "-nodefraction=0", "-edgefraction=0",
                         *options, "heap.pb.gz",
                         env={"HOME": str(self.scratch)})
        self.assertEqual(done.stderr, "")
        return done.stdout

    def test_amounts_lines_and_inlined_frames(self):
        report = self.leaks(PROGRAMS / "leaks", flags=["--snapshots", "kept"])
        self.genc("report", "--format", "pprof", "-o", "heap.pb.gz", "kept")
        top = self.pprof("-top", "-lines")
        self.assertIn("Type: lost_space", top)
        self.assertIn(f"of {report['lost_bytes']}B total", top)
        self.assertRegex(top, rf"700B .* lose_direct .*leaks\.c:{line_of('leaks.c', 'direct')}\n")
        self.assertRegex(top, r"77B .* inner_helper .* \(inline\)\n")
        self.assertIn(f"of {report['reachable_bytes']}B total",
                      self.pprof("-top", "-sample_index=reachable_space"))

    def test_processes_and_troubles(self):
        self.genc("leaks", "-o", "heap.pb.gz", PROGRAMS / "endings", "bad-frees", status=23)
        self.assertRegex(self.pprof("-tags"), r"executable: .*\n.*/endings\n")
        self.assertIn("Double free, 1 time, in endings", self.pprof("-comments"))

    def test_a_heap_profile(self):
        self.genc("profile", "-o", "heap.pb.gz", PROGRAMS / "phases")
        self.assertRegex(self.pprof("-top"), r"Type: peak_space[^$]* 209715200B .* hold_spike")
        self.assertRegex(self.pprof("-top", "-sample_index=temporary_space"),
                         r" 24000000B .* make_temporaries")

    def test_cpp_names(self):
        self.genc("leaks", "-o", "heap.pb.gz", PROGRAMS / "names", status=23)
        self.assertIn("shop::Basket<long>::fill(int)", self.pprof("-top"))


def setUpModule():
    require("go")


if __name__ == "__main__":
    unittest.main()
