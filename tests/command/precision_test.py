"""When roots cannot be found precisely, the log, `genc stat` and reports all say why."""
import subprocess
import unittest
from pathlib import Path

from support import BUILD, GENC, PROGRAMS, Case

LOSS = "dead stack counts as a root"


def without_libunwind():
    """The start of a command under which libunwind's file is empty."""
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
        raise unittest.SkipTest("needs a mount namespace")
    cache = (BUILD / "CMakeCache.txt").read_text()
    path = cache.split("GENC_LIBUNWIND:FILEPATH=")[1].split("\n")[0]
    return ["unshare", "--mount", "sh", "-c", 'mount --bind /dev/null "$0" && exec "$@"', path]


class Precision(Case):
    def everything_said(self, prefix):
        """The log, the output of stat, and a report."""
        server = self.start(*prefix, GENC, "run", "--log", "log", PROGRAMS / "server",
                            env={"GENC_COLLECT_EVERY": "16K"})
        while "kind=" not in (Path("log").read_text() if Path("log").exists() else ""):
            print("work", file=server.stdin, flush=True)
            self.assertEqual(server.stdout.readline(), "work\n")
        report = self.call(*prefix, GENC, "leaks", PROGRAMS / "leaks", status=None)
        return (Path("log").read_text(), self.genc("stat", server.pid).stdout,
                report.stdout + report.stderr)

    def test_nothing_is_lost_as_a_rule(self):
        for text in self.everything_said([]):
            self.assertNotRegex(text, "imprecise|may miss|may have more|libunwind|libelf")

    def test_a_library_that_cannot_be_loaded_is_named(self):
        for text in self.everything_said(without_libunwind()):
            self.assertRegex(text, f"{LOSS}: /.*libunwind.* is not a shared library")

    def test_a_stack_that_cannot_be_unwound_is_reported(self):
        Path("bare.c").write_text("#include <stdlib.h>\n"
                                  "int main() { for (int i = 9; i--;) malloc(9); exit(0); }")
        self.call("cc", "-w", "-fno-asynchronous-unwind-tables", "-o", "bare", "bare.c")
        report = self.genc("leaks", "./bare", status=23)
        self.assertIn(f"{LOSS}: a thread could not be unwound", report.stdout + report.stderr)
