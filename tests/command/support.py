"""What the command's tests share. BUILD names the build folder."""

import json
import os
import shutil
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
SOURCE = HERE.parent.parent
BUILD = Path(os.environ.get("BUILD", SOURCE / "build"))
GENC = BUILD / "genc"
LIBRARY = BUILD / "libgenc.so"
PROGRAMS = BUILD / "tests/command"
PATIENCE_SECONDS = 120
NOBODY = 65534

needs_root = unittest.skipUnless(os.geteuid() == 0, "changing user needs root")


def require(tool):
    """Skips the test without the tool, or from setUpModule the whole file."""
    if not shutil.which(tool):
        raise unittest.SkipTest(f"needs {tool}")


def line_of(source, mark):
    lines = (HERE / "programs" / source).read_text().splitlines()
    return next(i for i, line in enumerate(lines, 1) if f"/* line: {mark} */" in line)


def functions(entry):
    return [frame["function"] for frame in entry["stack"]]


def leaks_from(report, function):
    return [leak for leak in report["leaks"] if function in functions(leak)]


def amounts(leaks):
    """{kind: (bytes, blocks)}"""
    sums = {}
    for leak in leaks:
        size, blocks = sums.get(leak["kind"], (0, 0))
        sums[leak["kind"]] = (size + leak["bytes"], blocks + leak["blocks"])
    return sums


class Case(unittest.TestCase):
    """Each test runs in a new folder, with a new TMPDIR."""

    def setUp(self):
        top = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, top)
        top.chmod(0o755)
        self.folder, self.scratch = top / "work", top / "scratch"
        self.folder.mkdir()
        self.scratch.mkdir()
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.folder)

    def arguments(self, command, env):
        return {"args": [str(word) for word in command],
                "env": {**os.environ, "TMPDIR": str(self.scratch), "DEBUGINFOD_URLS": "",
                        **(env or {})}}

    def call(self, *command, status=0, env=None, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        done = subprocess.run(**self.arguments(command, env), timeout=PATIENCE_SECONDS, **options)
        if status is not None:
            self.assertEqual(done.returncode, status, done.stderr)
        return done

    def genc(self, *arguments, **options):
        return self.call(GENC, *arguments, **options)

    def json(self, subcommand, *arguments, **options):
        return json.loads(self.genc(subcommand, "--format", "json", *arguments, **options).stdout)

    def leaks(self, *command, flags=(), status=23, **options):
        self.genc("leaks", "-o", "report.json", *flags, "--", *command, status=status, **options)
        return json.loads(Path("report.json").read_text())

    def start(self, *command, env=None, **options):
        """Starts a program that prints "ready" once it is."""
        process = subprocess.Popen(**self.arguments(command, env), stdin=subprocess.PIPE,
                                   stdout=subprocess.PIPE, text=True, **options)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        self.assertEqual(process.stdout.readline(), "ready\n")
        return process

    def compile(self, output, source, *flags, compiler=os.environ.get("CC", "cc")):
        self.call(compiler, "-O2", "-pthread", *flags, "-o", output, HERE / "programs" / source)
        return Path(output).resolve()

    def install(self, folder):
        """Copies the command and its library, and returns the command."""
        Path(folder).mkdir()
        for file in [GENC, *BUILD.glob("libgenc.so*")]:
            shutil.copy(file, folder, follow_symlinks=False)
        return Path(folder, "genc").resolve()

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.05)
