"""Debian's programs give the same output under `genc run --libgc` as on Boehm's collector."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from tools.bench.benchmark.suites.libgc import PROGRAMS

BUILD = Path(os.environ["BUILD"])
GENC = [str(BUILD / "genc"), "run", "--libgc"]
HERE = Path(__file__).parent
STRESS = ["GENC_VERIFY=1", "GENC_NURSERY=2M"]


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def exports(library):
    return set(re.findall(r" (GC_\w+)", run("nm", "-D", "--defined-only", library).stdout))


class Programs(unittest.TestCase):
    def setUp(self):
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def compare(self, words, *modes):
        program = next(word for word in words if "=" not in word)
        if not shutil.which(program):
            self.skipTest(f"needs {program}")
        expected = run("env", *words)
        self.assertEqual(expected.returncode, 0, expected.stderr)
        for number, settings in enumerate(modes):
            log = self.scratch / f"{number}.log"
            found = run("env", *settings, *GENC, "--log", log, "--", "env", *words)
            self.assertEqual((found.returncode, found.stdout), (0, expected.stdout), found.stderr)
            self.assertRegex(log.read_text(), r"cycle=2 ")
            self.assertNotIn("skipped", log.read_text())
        return expected.stdout

    def test_w3m(self):
        self.compare(PROGRAMS["w3m"][1](self.scratch, 2), STRESS)

    def test_ecl(self):
        self.compare(PROGRAMS["ecl-threads"][1](self.scratch, 2), STRESS)

    def test_guile(self):
        words = ["GUILE_AUTO_COMPILE=0", "guile-3.0", str(HERE / "weak.scm")]
        self.assertNotIn("#f", self.compare(words, [], STRESS))

    def test_stat_and_why_show_collected_blocks(self):
        command = [*GENC, "--stacks", "all", "--", BUILD / "tests/libgc/libgc_holder"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
            holder.stdout.readline()
            stat = json.loads(run(GENC[0], "stat", "--format", "json", str(holder.pid)).stdout)
            why = run(GENC[0], "why", "--limit", "1", str(holder.pid)).stdout
        self.assertEqual(stat["full_cycles_total"], 1)
        self.assertRegex(why, r"(?s)in 1000 blocks still reachable.*add_node.*the global nodes")

    def test_a_refused_call_is_named(self):
        done = run(*GENC, "--", BUILD / "tests/libgc/libgc_refused")
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("GC_set_pages_executable: not supported", done.stderr)

    def test_every_public_symbol_is_there(self):
        headers = "".join(path.read_text() for path in Path("/usr/include/gc").glob("*.h"))
        public = exports(os.environ["BOEHM"]) & set(re.findall(r"GC_\w+", headers))
        self.assertGreater(len(public), 200)
        self.assertEqual(public - exports(BUILD / "genc-libgc/libgc.so.1"), set())
