"""genc leaks and GENC_LEAKS, on programs whose leaks are known."""

import json
import os
import pty
import signal
import subprocess
import sys
import unittest
from pathlib import Path

from support import (GENC, LIBRARY, PROGRAMS, Case, amounts, functions, leaks_from, line_of,
                     needs_root)

LEAKS = PROGRAMS / "leaks"
ENDINGS = PROGRAMS / "endings"
EXPECTED = {
    "lose_direct": {"direct": (700, 7)},
    "lose_list": {"direct": (48, 1), "indirect": (432, 9)},
    "lose_cycle": {"direct": (48, 1), "indirect": (96, 2)},
    "lose_container": {"direct": (16, 1), "indirect": (300, 1)},
    "lose_inlined": {"direct": (77, 1)},
    "lose_string": {"direct": (20, 1)},
    "lose_resized": {"direct": (5000, 1)},
    "lose_aligned_and_large": {"direct": (512 + 3 * 2**20, 2)},
    "lose_deep": {"direct": (33, 1)},
    "lose_through_libc": {"direct": (55, 1)},
    "lose_in_thread": {"direct": (66, 1)},
}
LOST = [amount for kinds in EXPECTED.values() for amount in kinds.values()]
LOST_BYTES, LOST_BLOCKS = map(sum, zip(*LOST))


def bare(destination):
    return {"LD_PRELOAD": str(LIBRARY), "GENC_LEAKS": str(destination)}


class Findings(Case):
    def test_exactly_the_lost_blocks_are_reported_largest_first(self):
        report = self.leaks(LEAKS)
        for function, expected in EXPECTED.items():
            self.assertEqual(amounts(leaks_from(report, function)), expected, function)
        self.assertEqual((report["lost_bytes"], report["lost_blocks"]), (LOST_BYTES, LOST_BLOCKS))
        container = {leak["kind"]: leak for leak in leaks_from(report, "lose_container")}
        self.assertEqual(container["indirect"]["direct_site"], container["direct"]["site"])
        sizes = [leak["bytes"] for leak in report["leaks"]]
        self.assertEqual(sizes, sorted(sizes, reverse=True))
        self.assertEqual(sum(sizes), LOST_BYTES)

    def test_stacks_are_whole_without_frame_pointers(self):
        report = self.leaks(LEAKS)
        self.assertEqual(functions(leaks_from(report, "lose_deep")[0])[:42],
                         ["lose_deep"] * 41 + ["main"])
        callback = functions(leaks_from(report, "lose_in_callback")[0])
        self.assertEqual(callback[callback.index("lose_through_libc") + 1], "main")

    def test_text_goes_to_standard_error(self):
        done = self.genc("leaks", LEAKS, status=23)
        self.assertEqual(done.stdout, "")
        self.assertRegex(done.stderr, r"Direct leak of 700 bytes in 7 blocks.*\n"
                         rf"    #0 lose_direct .*leaks\.c:{line_of('leaks.c', 'direct')}\n")
        self.assertIn("Indirect leak of 432 bytes in 9 blocks", done.stderr)
        self.assertRegex(done.stderr, rf"SUMMARY: lost {LOST_BYTES} bytes .* {LOST_BLOCKS} blocks")

    def test_a_clean_program_reports_nothing_and_keeps_its_status(self):
        self.assertEqual(self.genc("leaks", LEAKS, "5", status=5).stderr, "")
        report = self.leaks(LEAKS, "0", status=0)
        self.assertEqual((report["lost_bytes"], report["lost_blocks"], report["leaks"]), (0, 0, []))
        self.assertEqual(list(self.scratch.iterdir()), [])

    def test_the_status_for_leaks_can_be_chosen(self):
        self.genc("leaks", "--error-exitcode", "42", LEAKS, status=42)
        self.genc("leaks", "--error-exitcode=0", LEAKS, status=0)

    def test_suppressions_match_files_and_functions(self):
        Path("some").write_text("leak:leaks.c$\n")
        report = self.leaks(LEAKS, flags=["--suppressions", "some"], status=0)
        self.assertEqual((report["lost_bytes"], report["suppressed_bytes"]), (0, LOST_BYTES))
        Path("some").write_text("leak:^lose_cycle$\nleak:lose_*_thread\nleak:_start\n")
        report = self.leaks(LEAKS, flags=["--suppressions", "some"])
        self.assertEqual(report["lost_bytes"], LOST_BYTES - 144 - 66)

    def test_bad_frees_come_with_stacks(self):
        found = {bad["kind"]: bad for bad in self.leaks(ENDINGS, "bad-frees")["bad_frees"]}
        self.assertEqual(set(found), {"double", "interior"})
        self.assertEqual(found["double"]["stack"][0]["line"], line_of("endings.c", "double"))
        self.assertIn("Double free", self.genc("leaks", ENDINGS, "bad-frees", status=23).stderr)

    def test_snapshots_are_private_and_hold_no_contents(self):
        self.leaks(LEAKS, flags=["--snapshots", "kept"], umask=0)
        files = [*Path("kept").iterdir(), Path("report.json")]
        self.assertEqual(len(files), 3)
        for file in files:
            self.assertEqual(file.stat().st_mode & 0o777, 0o600)
            self.assertNotIn(b"top secret", file.read_bytes())
        self.assertEqual(self.json("report", "kept")["lost_bytes"], LOST_BYTES)
        self.assertEqual(self.leaks(ENDINGS, flags=["--snapshots", "kept"])["lost_bytes"], 1000)

    def test_a_folder_is_a_name_and_not_a_pattern(self):
        for name in ("100%p", "a%%b", "blank "):
            report = self.leaks(LEAKS, flags=["--snapshots", name])
            self.assertEqual(report["lost_bytes"], LOST_BYTES)
            report = self.leaks(LEAKS, env={"TMPDIR": str(Path(name).absolute())})
            self.assertEqual(report["lost_bytes"], LOST_BYTES)

    def test_a_bad_destination_is_refused_before_the_program_runs(self):
        done = self.genc("leaks", "-o", "missing/report", "echo", "ran", status=2)
        self.assertEqual(done.stdout, "")
        self.assertIn("cannot write missing/report", done.stderr)


class Endings(Case):
    """Each ending must give the same report through the command and through a bare LD_PRELOAD."""

    def check(self, lost_bytes, *command):
        self.assertEqual(self.leaks(*command)["lost_bytes"], lost_bytes)
        self.call(*command, env=bare("bare.json"))
        self.assertEqual(json.loads(Path("bare.json").read_text())["lost_bytes"], lost_bytes)

    def test_chdir_closed_stderr_and_immediate_exit(self):
        self.check(1000, ENDINGS, "chdir", "close", "_exit")
        done = self.call(ENDINGS, "chdir", "close", env=bare("stderr"))
        self.assertIn("Direct leak of 1000 bytes in 1 block", done.stderr)

    def test_a_parents_leaks_are_counted_once(self):
        self.check(1400, ENDINGS, "fork", "fork")

    def test_both_sides_of_an_exec(self):
        self.check(2200, ENDINGS, "exec", ENDINGS, "fork")

    def test_a_child_that_outlives_its_parent(self):
        self.check(1200, ENDINGS, "orphan")
        self.check(1200, ENDINGS, "daemon")
        self.check(1000, ENDINGS)
        done = self.genc("leaks", "--linger", "0", "sh", "-c", "sleep 5 >/dev/null 2>&1 &",
                         status=None)
        self.assertIn("still running", done.stderr)

    def test_the_programs_of_a_script_merge_into_one_site(self):
        script = f"'{ENDINGS}'; '{ENDINGS}'; '{LEAKS}' 0; true"
        self.call("sh", "-c", script, env=bare("bare.json"))
        for report in (self.leaks("sh", "-c", script), json.loads(Path("bare.json").read_text())):
            self.assertEqual([leak["blocks"] for leak in leaks_from(report, "lose")], [2])

    def test_a_new_run_replaces_the_last_ones_report(self):
        for command, lost_bytes in (([ENDINGS], 1000), ([ENDINGS], 1000), ([LEAKS, 0], 0)):
            self.call(*command, env=bare("bare.json"))
            self.assertEqual(json.loads(Path("bare.json").read_text())["lost_bytes"], lost_bytes)
        self.assertEqual(os.listdir(), ["bare.json"])

    def test_bare_text_is_the_commands_text(self):
        def body(done):
            return done.stderr.split("\n", 1)[1]

        self.assertEqual(body(self.call(LEAKS, env=bare("stderr"))),
                         body(self.genc("leaks", LEAKS, status=23)))
        self.assertEqual(self.call(LEAKS, "0", env=bare("stderr")).stderr, "")

    def test_sigterm(self):
        process = self.start(GENC, "leaks", ENDINGS, "pause", stderr=subprocess.PIPE)
        process.terminate()
        self.assertIn("Direct leak of 1000 bytes", process.communicate()[1])
        self.assertEqual(process.returncode, -signal.SIGTERM)

    @needs_root
    def test_dropped_privileges(self):
        self.assertEqual(self.leaks(ENDINGS, "setuid")["lost_bytes"], 1000)

    def test_an_unchecked_end_is_never_called_clean(self):
        done = self.genc("leaks", ENDINGS, "kill", status=-signal.SIGKILL)
        self.assertIn("before it could be checked", done.stderr)
        report = self.leaks("env", "-i", ENDINGS, status=125)
        self.assertFalse(report["complete"])

    def test_a_terminals_interrupt_reaches_the_program_once(self):
        counter = ("import signal, sys; signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT]);"
                   "print('ready', flush=True); first = signal.sigwaitinfo([signal.SIGINT]);"
                   "sys.exit(first.si_pid != 0 or bool(signal.sigtimedwait([signal.SIGINT], 0.3)))")
        pid, screen = pty.fork()
        if pid == 0:
            os.execv(GENC, [GENC, "leaks", "--error-exitcode=0", "-o", "/dev/null",
                            sys.executable, "-c", counter])
        self.addCleanup(os.close, screen)
        self.assertIn(b"ready", os.read(screen, 100))
        os.write(screen, b"\x03")
        self.assertEqual(os.waitpid(pid, 0)[1], 0)


if __name__ == "__main__":
    unittest.main()
