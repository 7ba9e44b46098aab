"""Runs with GENC_LOG set, and the figures that come from it."""

from __future__ import annotations

import functools
import statistics
import tempfile

from tools.bench.benchmark.bench import Bench, Contenders, Trial, Words
from tools.bench.benchmark.launch import Sample, parse_pairs
from tools.bench.benchmark.results import Figures

CYCLE_METRICS = ["minor_pause_ms", "longest_pause_ms", "minor_cycles", "full_cycles"]
FULL_KINDS = ("full", "sliced", "cloned")


def cycle_figures(log: str, steady_offset: int) -> Figures:
    """The longest pause covers the whole log; the rest only the steady phase."""

    def pauses_ms(text: str, *kinds: str) -> list[float]:
        cycles = map(parse_pairs, text.splitlines())
        return [float(c["pause_us"]) / 1000 for c in cycles
                if c.get("kind") in kinds and "pause_us" in c]

    minor = pauses_ms(log[steady_offset:], "minor")
    figures: Figures = {
        "minor_cycles": len(minor),
        "full_cycles": len(pauses_ms(log[steady_offset:], *FULL_KINDS)),
        "longest_pause_ms": max(pauses_ms(log, "minor", *FULL_KINDS), default=0),
    }
    if minor:
        figures["minor_pause_ms"] = statistics.median(minor)
    return figures


def search_figures(log: str, time_s: float) -> Figures:
    """The search for encoded names, as a share of the run. Nothing if the log does not time it."""
    cycles = map(parse_pairs, log.splitlines())
    times_us = [float(cycle["search_us"]) for cycle in cycles if "search_us" in cycle]
    return {"search_percent": 100 * sum(times_us) / 1e6 / time_s} if times_us else {}


def run_logged(bench: Bench, command: Words) -> Sample:
    """The log stays in memory: a write to a disk can stall the program longer than any pause."""
    with tempfile.NamedTemporaryFile("r", dir="/dev/shm", prefix="genc-bench-") as log:
        sample = bench.launcher.run_workload([f"GENC_LOG={log.name}", *command])
        if text := log.read():
            sample.figures.update(cycle_figures(text, int(sample.figures.get("log_offset", 0))))
            sample.figures.update(search_figures(text, sample.figures["time_s"]))
    return sample


def logged_trials(bench: Bench, contenders: Contenders, command: Words) -> dict[str, Trial]:
    return {name: functools.partial(run_logged, bench, words + command)
            for name, words in contenders.items()}
