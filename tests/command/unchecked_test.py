"""No process of a run goes unnoticed, however it starts and ends."""

import os
import signal
import sys
import unittest
from pathlib import Path

from support import PROGRAMS, Case

ENDINGS = PROGRAMS / "endings"


class Children(Case):
    def under_shell(self, line, status):
        return self.leaks("sh", "-c", f"ulimit -c 0; {line}; true", status=status)

    def unchecked(self, report):
        return [(Path(each["executable"]).name, each["failure"]) for each in report["processes"]
                if each["failure"]]

    def test_a_child_that_crashes_is_checked_and_still_dies_of_it(self):
        for step, number in [("abort", signal.SIGABRT), ("fault", signal.SIGSEGV),
                             ("trap", signal.SIGILL), ("alarm", signal.SIGALRM)]:
            with self.subTest(step):
                report = self.under_shell(f"{ENDINGS} {step}; echo $? >status", 23)
                self.assertEqual([report["lost_bytes"], report["complete"]], [1000, True])
                self.assertEqual(report["processes"][1]["signal"], number.name)
                self.assertEqual(int(Path("status").read_text()), 128 + number)

    def test_a_child_that_is_killed_is_named(self):
        report = self.under_shell(f"{ENDINGS} kill", 125)
        (name, failure), = self.unchecked(report)
        self.assertEqual([name, report["complete"]], ["endings", False])
        self.assertIn("killed", failure)

    def test_a_child_without_genc_is_named_however_it_is_started(self):
        static = self.compile("static", "leaks.c", "-static")
        python = f"{sys.executable} -S -c 'import os, subprocess; %s'"
        for line, expected in [
            (f"env -i {ENDINGS}", "endings"),
            (f"LD_PRELOAD= {ENDINGS}", "endings"),
            (static, "static"),
            (python % f'subprocess.run("{ENDINGS}", env={{}})', "endings"),
            (python % f'os.waitpid(os.posix_spawn("{ENDINGS}", ["x"], {{}}), 0)', "endings"),
            (python % 'os.environ.clear(); os.system("true")', "sh"),
        ]:
            with self.subTest(line):
                report = self.under_shell(line, None)
                (name, failure), = self.unchecked(report)
                self.assertEqual([name, report["complete"]], [expected, False])
                self.assertIn("environment", failure)

    def test_failed_and_passing_execs_leave_the_run_complete(self):
        spawn = 'os.waitpid(os.posix_spawnp("true", ["true"], os.environ), 0); os.system("true")'
        report = self.under_shell(f"./missing; (exec ./missing); env PATH=/none:$PATH true | cat; "
                                  f"{sys.executable} -S -c 'import os; {spawn}'", None)
        self.assertEqual([self.unchecked(report), report["complete"]], [[], True])

    def test_a_kept_folder_tells_of_them_too(self):
        self.genc("run", "--snapshots", "kept", "sh", "-c", f"{ENDINGS} kill; true")
        self.assertEqual([name for name, _ in self.unchecked(self.json("report", "kept"))],
                         ["endings"])
        log, = Path("kept").glob("genc-starts-*")
        log.write_bytes(log.read_bytes()[:-3])
        self.assertIn("damaged", self.genc("report", "kept").stderr)

    def test_a_log_that_is_a_link_is_left_alone(self):
        Path("kept").mkdir()
        Path("target").write_text("untouched")
        for link in [os.link, os.symlink]:
            log = Path(f"kept/genc-starts-{os.geteuid()}")
            link(Path("target").resolve(), log)
            self.genc("run", "--snapshots", "kept", ENDINGS)
            log.unlink()
        self.assertEqual(Path("target").read_text(), "untouched")


if __name__ == "__main__":
    unittest.main()
