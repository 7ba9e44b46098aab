"""Runs mutator.c with the library preloaded, and reads the log."""

import os
import re
import shlex
import subprocess
from pathlib import Path
from types import SimpleNamespace

BUILD = Path(os.environ.get("BUILD", "build")).resolve()
PROGRAM = BUILD / "tests/collector/mutator"
LIBRARY = BUILD / "libgenc.so"
MB = 1 << 20


def parse(log):
    """Each line that has fields, as an object with a `pid` and an attribute for each."""
    lines = []
    for pid, text in re.findall(r"^genc\[(\d+)\]: (\w+=.*)$", log, re.MULTILINE):
        fields = (field.split("=", 1) for field in shlex.split(text))
        values = {name: int(value) if value.isdigit() else value for name, value in fields}
        lines.append(SimpleNamespace(pid=int(pid), **values))
    return lines


def run(steps, *, program=PROGRAM, library=LIBRARY, cwd=None, prepare=None, stdin=None, **options):
    """`options` are GENC_ variables in lower case, without the prefix."""
    settings = {f"GENC_{name.upper()}": str(value) for name, value in options.items()}
    result = subprocess.run(
        [program, *steps.split()],
        env={"LD_PRELOAD": str(library), "GENC_LOG": "stderr", **settings},
        cwd=cwd,
        stdin=stdin,
        preexec_fn=prepare,
        capture_output=True,
        text=True,
        timeout=120,
    )
    if result.returncode:
        raise AssertionError(f"status {result.returncode}: {result.stderr[-3000:]}")
    return result


def cycles(steps, **options):
    return parse(run(steps, **options).stderr)


def require_tracker(test):
    tracker = cycles("leak:2", collect_every="1M", tracker="always")[-1].tracker
    if tracker != "userfaultfd":
        test.assertRegex(tracker, r"^none \((the kernel lacks it|userfaultfd is not permitted)\)$")
        test.skipTest(f"tracker={tracker}")
