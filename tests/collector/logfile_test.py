"""The file that GENC_LOG names, in a program that confines itself."""

import os
import resource
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from tests.collector.mutator import LIBRARY, PROGRAM, parse, run

USER = 65534
needs_root = unittest.skipIf(os.getuid(), "needs root")


def limit_descriptors(soft, hard):
    return lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


class LogFile(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.scratch = Path(scratch.name)
        self.scratch.chmod(0o755)
        self.logs = self.scratch / "logs"
        self.logs.mkdir()
        # The log's path also exists in the new root.
        self.twin = self.scratch / "root" / self.logs.relative_to("/")
        self.twin.mkdir(parents=True)
        self.root = os.open(self.scratch / "root", os.O_RDONLY)
        self.addCleanup(os.close, self.root)

    def logged(self, steps, name="log", **options):
        """The lines in each file, after a run that printed nothing and left its root alone."""
        for file in self.logs.iterdir():
            file.unlink()
        options.setdefault("prepare", limit_descriptors(512, 512))
        result = run(steps, log=self.logs / name, stdin=self.root, collect_every="1M", **options)
        self.assertEqual(result.stdout + result.stderr, "")
        self.assertEqual(list(self.twin.iterdir()), [])
        return {file.name: parse(file.read_text()) for file in self.logs.iterdir()}

    def expect_lines(self, *runs, **options):
        for steps in runs:
            with self.subTest(steps):
                lines = self.logged(f"{steps} leak:40", **options)["log"]
                self.assertGreaterEqual(len(lines), 2)
                self.assertEqual([line.cycle for line in lines], list(range(1, len(lines) + 1)))

    @needs_root
    def test_outlasts_each_change_of_user(self):
        ways = "setuid seteuid setreuid setresuid setfsuid syscall-setresuid"
        self.expect_lines(*ways.split(), "thread setuid", "setuid thread", "setuid worker")

    @needs_root
    def test_outlasts_a_new_root_and_says_why_nothing_is_collected(self):
        self.expect_lines("chroot", "chroot setuid worker thread", "thread chroot setuid")
        self.assertRegex(self.logged("chroot leak:4")["log"][0].skipped, "mappings|/proc")

    @needs_root
    def test_outlasts_pivot_root(self):
        if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
            self.skipTest("mount namespaces are not permitted")
        self.expect_lines("pivot-root")

    @needs_root
    def test_outlasts_closing_every_descriptor(self):
        self.expect_lines("setuid closefrom", "setuid close-range", "setuid syscall-close-range")
        self.expect_lines("seteuid fill", "chroot fill thread")

    def test_outlasts_a_filter(self):
        self.expect_lines("forbid-open", "thread forbid-open", "thread forbid-clone")

    @needs_root
    def test_is_written_beyond_the_limit_when_threads_cannot_be_kept_away(self):
        if "Seccomp:\t2" in Path("/proc/self/status").read_text():
            self.skipTest("genc leaves the limit alone under an inherited filter")
        self.expect_lines("thread chroot forbid-clone", prepare=limit_descriptors(256, 512))

    def test_outlasts_a_full_table(self):
        self.expect_lines("fill", "thread fill", "forbid-clone fill")

    def test_outlasts_a_full_table_under_an_inherited_filter(self):
        self.expect_lines("forbid-clone exec fill")
        files = self.logged("forbid-ptrace exec worker closefrom fill leak:8", "%p")
        ((name, lines),) = [file for file in files.items() if file[1]]
        self.assertEqual({line.pid for line in lines}, {int(name)})

    @needs_root
    def test_a_worker_that_starts_as_root_gets_its_own_file(self):
        files = self.logged("worker setuid leak:4", "%p")
        self.assertEqual(len(files), 1)
        for name, lines in files.items():
            self.assertEqual({line.pid for line in lines}, {int(name)})

    @needs_root
    def test_a_later_worker_shares_the_file_of_its_parent(self):
        ((name, lines),) = self.logged("setuid worker leak:4", "%p").items()
        self.assertTrue(lines)
        self.assertNotIn(int(name), {line.pid for line in lines})

    @needs_root
    def test_never_lands_in_a_file_that_replaced_it(self):
        for steps in "setuid cover", "chroot cover thread":
            self.assertEqual(self.logged(f"{steps} leak:4"), {"log": []})

    @needs_root
    def test_goes_to_the_new_user_only_in_a_folder_of_theirs(self):
        self.logged("setuid")
        self.assertEqual((self.logs / "log").stat().st_uid, 0)
        copies = {"program": PROGRAM, "library": LIBRARY}
        copies = {name: shutil.copy(path, self.scratch) for name, path in copies.items()}
        self.logs.chmod(0o1777)
        self.expect_lines("setuid exec", **copies)
        self.assertEqual((self.logs / "log").stat().st_uid, USER)

    @needs_root
    def test_is_held_for_a_user_who_may_not_open_it(self):
        self.logs.chmod(0o1777)
        self.expect_lines("forbid-ptrace exec setuid")

    def test_follows_rotation_while_it_can(self):
        self.expect_lines("forbid-ptrace remove-log")

    def test_a_file_size_limit_does_not_kill(self):
        def forbid_growth():
            resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

        self.assertEqual(self.logged("leak:4 misuse", prepare=forbid_growth), {"log": []})

    def test_a_closed_pipe_does_not_kill(self):
        def break_stderr():
            reader, writer = os.pipe()
            os.dup2(writer, 2)
            os.close(reader)

        self.assertEqual(run("leak:4 misuse", prepare=break_stderr, collect_every="1M").stderr, "")
