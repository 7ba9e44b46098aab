"""A program that is linked with genc runs under Valgrind, collects, and is blamed only for its own
mistakes."""
import os
import shutil
import subprocess
import unittest

PROGRAM = os.path.join(os.environ["BUILD"], "tests/stopping/under_valgrind")
HAS_ERRORS = 9


def run(tool, *arguments):
    command = ["valgrind", "-q", f"--tool={tool}", f"--error-exitcode={HAS_ERRORS}", PROGRAM]
    return subprocess.run([*command, *arguments], capture_output=True, text=True, timeout=300,
                          check=False)


@unittest.skipUnless(shutil.which("valgrind"), "needs valgrind")
class UnderValgrind(unittest.TestCase):
    def test_memcheck_reports_only_the_programs_own_mistake(self):
        result = run("memcheck", "mistake")
        self.assertEqual(result.returncode, HAS_ERRORS, result)
        self.assertTrue(result.stdout.endswith("intact\n"), result)
        self.assertIn("write(buf) points to uninitialised", result.stderr)
        self.assertEqual(result.stderr.count("\n==%s== \n" % result.stderr.split("==")[1]), 1,
                         result.stderr)

    def test_a_tool_that_leaves_malloc_to_genc(self):
        result = run("none")
        self.assertEqual((result.returncode, result.stdout, result.stderr), (0, "intact\n", ""))
