"""Runs this folder's programs with the library preloaded."""

import os
import subprocess
import unittest
from pathlib import Path

BUILD = Path(os.environ.get("BUILD", "build")).resolve()
PROGRAMS = BUILD / "tests/hidden"
SMALL = {"GENC_QUARANTINE": "2M", "GENC_COLLECT_EVERY": "1M"}


def environment(settings):
    return {"LD_PRELOAD": str(BUILD / "libgenc.so"), **settings}


class Case(unittest.TestCase):
    def passes(self, command, **settings):
        """The program checks its own blocks and its peak. Returns what it logged."""
        program, *arguments = f"hidden_{command}".split()
        result = subprocess.run([PROGRAMS / program, *arguments], env=environment(settings),
                                capture_output=True, text=True, timeout=120)
        line = " ".join(f"{name}={value}" for name, value in settings.items())
        self.assertEqual(result.returncode, 0, f"{line} hidden_{command}: {result.stderr[-500:]}")
        return result.stderr
