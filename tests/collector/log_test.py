"""GENC_LOG, and the options whose effect it shows."""

import os
import re
import shutil
import tempfile
import unittest
from pathlib import Path

from tests.collector.mutator import MB, PROGRAM, cycles, parse, run


class Log(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.scratch = Path(scratch.name)

    def test_silent_by_default(self):
        result = run("leak:100 misuse", log="")
        self.assertEqual(result.stdout + result.stderr, "")

    def test_each_cycle_gets_one_line_that_adds_up(self):
        log = run("keep:4 leak:150").stderr
        lines = parse(log)
        self.assertEqual([line.cycle for line in lines], list(range(1, log.count("\n") + 1)))
        for line in lines:
            self.assertEqual(line.cause, "growth")
            self.assertIn(line.kind, ("minor", "full", "sliced"))
            self.assertLessEqual(line.pause_us, line.total_us)
            self.assertAlmostEqual(line.before - line.reclaimed, line.after, delta=4 * MB)
            self.assertGreaterEqual(line.survivor + line.old, 4 * MB)
            self.assertLessEqual(line.survivor + line.old + line.waiting, line.after)
        lost = sum(line.lost for line in lines)
        self.assertGreater(lost, 100 * MB)
        # A waiting block leaves in only one other way here: some word happens to name it. The log
        # counts names, but not the odd stray pointer.
        revived = lost - sum(line.reclaimed for line in lines) - lines[-1].waiting
        self.assertIn(revived, range(sum(line.named for line in lines) + 1024))

    def test_every_field_is_documented(self):
        manual = Path("docs/options.md").read_text()
        for field in vars(cycles("leak:2", collect_every="1M")[0]).keys() - {"pid"}:
            self.assertIn(f"`{field}`", manual)

    def test_each_process_gets_a_private_file_where_it_started(self):
        result = run("leak:3 fork:3", log="%p.log", collect_every="1M", cwd=self.scratch)
        self.assertEqual(result.stderr, "")
        files = list(self.scratch.iterdir())
        self.assertEqual(len(files), 2)
        for file in files:
            self.assertEqual({line.pid for line in parse(file.read_text())}, {int(file.stem)})
            self.assertEqual(file.stat().st_mode & 0o077, 0)

    def test_processes_append_to_a_shared_file(self):
        file = self.scratch / "log"
        file.write_text("earlier\n")
        run("leak:3 fork:3", log=file, collect_every="1M")
        self.assertTrue(file.read_text().startswith("earlier\n"))
        self.assertEqual(len({line.pid for line in parse(file.read_text())}), 2)

    def test_a_log_that_cannot_be_opened_is_reported_once(self):
        result = run("leak:4", log=self.scratch / "missing/log", collect_every="1M")
        self.assertRegex(result.stderr, r"\Agenc: cannot open .*missing/log: No such file.*\n\Z")

    def test_a_skipped_cycle_says_why_and_keeps_everything(self):
        lines = cycles("leak-without-signals:20", reclaim="eager", collect_every="4M")
        self.assertGreaterEqual(len(lines), 4)
        for line in lines:
            self.assertRegex(line.skipped, "thread|signal")
        self.assertGreater(lines[-1].before, 16 * MB)

    def test_each_wrong_free_is_named(self):
        self.assertEqual(
            re.findall("ignored free of (.*): 0x", run("misuse").stderr),
            [
                "a pointer that is not from malloc",
                "a pointer into the middle of a block",
                "a block that is already free",
            ],
        )

    def test_a_bad_option_leaves_the_others_in_force(self):
        log = run("leak:3", reclaim="soon", collect_every="1M").stderr
        self.assertEqual(log.count("GENC_RECLAIM=soon"), 1)
        self.assertEqual({line.reclaimed for line in parse(log)}, {0})

    def test_a_setuid_program_ignores_every_option(self):
        if os.getuid() or os.statvfs(self.scratch).f_flag & os.ST_NOSUID:
            self.skipTest("cannot make a setuid program")
        if "NoNewPrivs:\t1" in Path("/proc/self/status").read_text():
            self.skipTest("setuid bits are ignored here")
        program = Path(shutil.copy(f"{PROGRAM}_linked", self.scratch))
        options = {"program": program, "collect_every": "1M", "unknown": 1}
        self.assertIn("cycle=2", run("leak:3", **options).stderr)
        program.chmod(0o4755)
        result = run("leak:3", prepare=lambda: os.setresuid(65534, 0, 0), **options)
        self.assertEqual(result.stderr, "")

    def test_collect_every_counts_allocation_not_growth(self):
        lines = cycles("churn:41", collect_every="2m")
        self.assertEqual([line.cause for line in lines], ["interval"] * 20)

    def test_verify_poisons_what_is_reclaimed(self):
        options = {"reclaim": "eager", "collect_every": "1M"}
        self.assertEqual(run("peek:4:1000", verify=1, **options).stdout, "db\n")
        self.assertNotEqual(run("peek:4:1000", verify=1, collect_every="1M").stdout, "db\n")

    def test_the_portable_scanner_can_be_forced(self):
        lines = cycles("leak:2", collect_every="1M", scanner="portable")
        self.assertEqual({line.scanner for line in lines}, {"portable"})

    def test_eager_reclaims_at_once_and_never_does_not(self):
        for line in cycles("leak:100", reclaim="eager"):
            self.assertEqual((line.reclaimed, line.waiting), (line.lost, 0))
        lines = cycles("leak:100", reclaim="never")
        self.assertEqual({line.reclaimed for line in lines}, {0})
        self.assertGreater(lines[-1].waiting, 50 * MB)

    def test_nothing_is_reclaimed_within_the_quarantine(self):
        lines = cycles("leak:100", quarantine="64M", nursery="2M")
        first = next(index for index, line in enumerate(lines) if line.reclaimed)
        self.assertGreater(sum(line.lost for line in lines[:first]), 64 * MB)
