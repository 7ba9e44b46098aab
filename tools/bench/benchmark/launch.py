"""Runs one program under one contender and returns what it cost."""

from __future__ import annotations

import contextlib
import hashlib
import os
import signal
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tools.bench.benchmark.results import Figures
from tools.corpus.runner import group_rss

ENVIRONMENT = {"PATH": "/usr/bin:/bin", "LC_ALL": "C.UTF-8"}
WATCH_S = 0.25


class RunFailed(Exception):
    pass


class TooLarge(RunFailed):
    pass


@dataclass(frozen=True)
class Sample:
    figures: Figures
    checksum: str = ""  # equal for all contenders in a row, or empty where it need not be


def check_outcome(status: int, stderr: str) -> None:
    """The loader only warns when it cannot preload, and the run would then measure glibc."""
    if status != 0 or "cannot be preloaded" in stderr:
        raise RunFailed(f"status {status}: {' '.join(stderr.split())[-200:]}")


@dataclass(frozen=True)
class Launcher:
    """A command is a list of words: NAME=VALUE settings, then a program and its arguments."""

    measure: Path
    scratch: Path
    timeout_s: float
    rss_limit_mib: int = 0  # for any one process. Watching it disturbs times, so 0 is for none.

    def wait(self, process: subprocess.Popen[bytes]) -> None:
        deadline = time.monotonic() + self.timeout_s
        while time.monotonic() < deadline:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(WATCH_S if self.rss_limit_mib else self.timeout_s)
                return
            if self.rss_limit_mib and self.rss_limit_mib << 20 < max([0, *group_rss(process.pid)]):
                raise TooLarge(f"stopped at {self.rss_limit_mib:,} MiB")
        raise RunFailed(f"still running after {self.timeout_s:g} s")

    def run_in_turn(
        self, commands: Sequence[Sequence[str]], rounds: int, stdin: Path = Path(os.devnull)
    ) -> list[list[Figures]]:
        """Returns each command's samples. Their output is left in the file `stdout`."""
        costs, output, errors = (self.scratch / name for name in ("costs", "stdout", "stderr"))
        words = [word for command in commands for word in ("--next", *command)][1:]
        with stdin.open() as source, output.open("w") as stdout, errors.open("w") as sink:
            process = subprocess.Popen(
                [str(self.measure), str(costs), str(rounds), *words],
                stdin=source, stdout=stdout, stderr=sink, cwd=self.scratch,
                env=ENVIRONMENT, start_new_session=True,
            )
        try:
            self.wait(process)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        stderr = errors.read_text(errors="replace")
        check_outcome(process.returncode, stderr)
        samples: list[list[Figures]] = [[] for _ in commands]
        for line in costs.read_text().splitlines():
            index, status, wall, cpu, rss_kib = map(float, line.split())
            check_outcome(int(status), stderr)
            samples[int(index)].append(
                {"time_s": wall, "time_ms": wall * 1000, "cpu_s": cpu, "rss_mib": rss_kib / 1024}
            )
        return samples

    def run_program(self, command: Sequence[str], stdin: Path = Path(os.devnull)) -> Sample:
        """The checksum covers all of the output."""
        figures = self.run_in_turn([command], 1, stdin)[0][0]
        return Sample(figures, hashlib.sha256((self.scratch / "stdout").read_bytes()).hexdigest())

    def run_workload(self, command: Sequence[str]) -> Sample:
        """For programs built on harness/workload.h, which print figures of their own."""
        figures = self.run_in_turn([command], 1)[0][0]
        pairs = parse_pairs((self.scratch / "stdout").read_text(errors="replace"))
        if "checksum" not in pairs:
            raise RunFailed("no checksum in the output")
        checksum = pairs.pop("checksum")
        return Sample(figures | {name: float(value) for name, value in pairs.items()}, checksum)


def parse_pairs(text: str) -> dict[str, str]:
    return {name: value for name, _, value in (w.partition("=") for w in text.split()) if value}
