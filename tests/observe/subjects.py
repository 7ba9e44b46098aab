"""Runs the scenes of a program here under the library."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import snapshots

LIBRARY = os.environ["LIBRARY"]
PROGRAMS = Path(os.environ["PROGRAMS"])
TIMEOUT_S = 60


class SubjectTest(unittest.TestCase):
    program = "observe_subject"

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.scratch = Path(scratch.name)
        self.directory = self.scratch / "snapshots"

    def start(self, *arguments, **settings):
        """A setting of None is left out."""
        environment = {"LD_PRELOAD": LIBRARY, "GENC_SNAPSHOT_DIR": "snapshots", **settings}
        process = subprocess.Popen(
            [PROGRAMS / self.program, *arguments], cwd=self.scratch, stdin=subprocess.PIPE,
            stdout=subprocess.PIPE, stderr=subprocess.PIPE,
            env={name: str(value) for name, value in environment.items() if value is not None})
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        if arguments[1] in ["idle", "churn", "fork"]:
            self.assertEqual(process.stdout.readline(), b"\n")
        return process

    def finish(self, process, status=7):
        """Returns what the process wrote to stderr."""
        errors = process.communicate(timeout=TIMEOUT_S)[1].decode()
        self.assertEqual(process.returncode, status, errors)
        return errors

    def collect(self):
        found = snapshots.read_all(self.directory)
        for path in self.directory.glob("*.snap"):
            path.unlink()
        for snapshot in found:
            self.assertEqual(snapshot.text(snapshot.process.failure), "")
        return found

    def run_scene(self, *arguments, status=7, **settings):
        self.assertEqual(self.finish(self.start(*arguments, **settings), status), "")
        return self.collect()
