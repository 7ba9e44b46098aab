"""tools/bench/run from end to end, at a tiny scale. No figure is held against a speed target."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from tools.bench.benchmark.bench import Bench
from tools.bench.benchmark.launch import Launcher, RunFailed, Sample, TooLarge
from tools.bench.benchmark.results import Results, Table

BUILD = Path(os.environ.get("BUILD", "build")).resolve()


class Runner(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.scratch = Path(scratch.name)
        self.saved = self.scratch / "saved.json"
        self.launcher = Launcher(BUILD / "tools/bench/bench_measure", self.scratch, 60)

    def run_bench(self, *words, status=0):
        done = subprocess.run(
            ["tools/bench/run", "--no-build", "--build", BUILD, "--json", self.saved,
             "--scale", "0.005", "--repeats", "1", *words], capture_output=True, text=True)
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stdout + done.stderr

    def tables(self):
        return {table.name: table.rows for table in Results.load(self.saved).tables}

    def test_every_workload_agrees_under_each_allocator(self):
        printed = self.run_bench("tuning", "held-out", "--peers", "glibc,boehm")
        for name, rows in self.tables().items():
            sources = Path("tools/bench/workloads", name.rpartition("-")[0]).iterdir()
            self.assertEqual(set(rows), {source.stem for source in sources})
            for row in rows.values():
                self.assertEqual([len(samples) for samples in row.values()], [1] * 4)
        self.assertEqual(len(self.tables()), 4)
        chart = self.scratch / "chart.svg"
        self.assertEqual(self.run_bench("--load", self.saved, "--chart", chart), printed)
        self.assertIn("Held-out workloads that never free", chart.read_text())

    def test_the_api_suite_times_every_function(self):
        self.run_bench("api")
        header = Path("include/genc.h").read_text()
        declared = re.findall(r"^GENC_API .*?(genc_\w+)\(", header, re.MULTILINE)
        self.assertEqual(set(self.tables()["calls"]), set(declared))

    def test_the_other_suites_run(self):
        self.run_bench("startup", "leaks", "scaling", "--only", "true",
                       "--only", "leaks-workloads/trees", "--only", "commands/*",
                       "--only", "sites*", "--peers", "none")
        self.assertEqual(list(self.tables()), ["startup", "leaks-workloads", "commands", "scaling"])

    @unittest.skipUnless(shutil.which("heaptrack"), "needs heaptrack")
    def test_profiles_are_compared_with_heaptrack(self):
        self.run_bench("leaks", "--only", "leaks-profile/trees")
        self.assertEqual(list(self.tables()), ["leaks-profile"])

    def test_each_site_has_a_stack_of_its_own(self):
        report = self.scratch / "leaks.json"
        program = [BUILD / "tools/bench/bench_sites", "leak", "1", "sites=600"]
        subprocess.run([BUILD / "genc", "leaks", "-o", report, "--", *program], capture_output=True)
        self.assertEqual(len(json.loads(report.read_text())["leaks"]), 300)

    def test_cycles_are_read_from_the_log(self):
        self.run_bench("stalls", "--only", "stall/*", "--variant", "often:GENC_COLLECT_EVERY=1M")
        [sample] = self.tables()["stall"]["steady leak"]["often"]
        self.assertGreater(sample["minor_cycles"] + sample["full_cycles"], 5)
        self.assertGreater(sample["stall_ms"], 0)

    def test_the_filter_leaves_no_write_tracking(self):
        done = subprocess.run(
            [BUILD / "tools/bench/bench_contained", "env", f"LD_PRELOAD={BUILD}/libgenc.so",
             "GENC_LOG=stderr", "GENC_TRACKER=always", BUILD / "tools/bench/bench_steady",
             "leak", "1", "churn_mib=50", "mappings=10", "descriptors=10"],
            capture_output=True, text=True, check=True)
        self.assertIn('tracker="none', done.stderr)
        self.assertNotIn("tracker=userfaultfd", done.stderr)

    def test_a_snapshot_is_timed_from_inside_the_program(self):
        self.run_bench("stalls", "--only", "snapshot/512*")
        for row in "512 MiB", "512 MiB, filtered":
            self.assertGreater(self.tables()["snapshot"][row]["genc"][0]["stall_ms"], 0)

    def test_every_footprint_case_gives_a_figure(self):
        cases = Path("tools/bench/footprint/cases.txt").read_text()
        wanted = [case for case in re.findall(r"^\d+ +(.*)", cases, re.MULTILINE)
                  if not case.startswith(("beside_segment", "phases"))]  # too large at any scale
        self.run_bench("footprint", "--peers", "none", *(f"--only={case}" for case in wanted))
        rows = {row: cells for table in self.tables().values() for row, cells in table.items()}
        self.assertCountEqual(rows, wanted)
        for cells in rows.values():
            self.assertEqual([len(cells[name]) for name in ("genc", "limit")], [1, 1])

    @unittest.skipUnless(shutil.which("nginx", path="/usr/sbin"), "needs nginx")
    def test_a_server_is_measured_after_its_load(self):
        self.run_bench("servers", "--only", "nginx", "--peers", "none")
        self.assertGreater(self.tables()["servers"]["nginx"]["genc"][0]["idle_mib"], 1)

    def test_a_library_that_does_not_load_is_a_failure(self):
        printed = self.run_bench("tuning", "--only", "trees", "--lib", __file__, "--peers", "none",
                                 status=1)
        self.assertIn("cannot be preloaded", printed)

    def test_bad_arguments_are_named(self):
        for words in (["nonesuch"], ["--peers", "nonesuch"], ["--variant", "nonesuch"],
                      ["--load", "nonesuch"], ["--scale", "nonesuch"], ["--lib", "nonesuch"]):
            self.assertIn("nonesuch", self.run_bench(*words, status=2))

    def test_peak_memory_is_the_programs_own(self):
        ballast = b"x" * (64 << 20)
        self.assertLess(self.launcher.run_program(["true"]).figures["rss_mib"], 8)
        large = self.launcher.run_program(["dd", "if=/dev/zero", f"bs={len(ballast)}", "count=1",
                                           "of=/dev/null"])
        self.assertGreater(large.figures["rss_mib"], 60)

    def test_crashes_and_hangs_are_failures(self):
        with self.assertRaisesRegex(RunFailed, "status 143"):
            self.launcher.run_program(["sh", "-c", "kill $$"])
        with self.assertRaisesRegex(RunFailed, "still running"):
            Launcher(self.launcher.measure, self.scratch, 0.1).run_program(["sleep", "30"])

    def test_a_run_is_stopped_at_its_limit_of_memory(self):
        launcher = Launcher(self.launcher.measure, self.scratch, 60, rss_limit_mib=16)
        with self.assertRaisesRegex(TooLarge, "16 MiB"):
            launcher.run_program(["dd", "if=/dev/zero", "of=/dev/null", "bs=64M", "count=1000"])

    def test_contenders_take_turns_and_must_agree(self):
        order = []

        def trial(name):
            return lambda: order.append(name) or Sample({"time_s": 1}, checksum=name)

        bench = Bench(BUILD, None, None, {}, [], 1, 2, False, self.launcher, Results({}), id)
        table = Table("table", "", ["time_s"])
        bench.measure(table, {"row": {"genc": trial("genc"), "glibc": trial("glibc")}})
        self.assertEqual(order, ["genc", "glibc", "glibc", "genc"])
        self.assertEqual(bench.results.failures, ["table/row: checksums differ: genc | glibc"])
        self.assertIsNone(table.mean("glibc", "time_s"))
