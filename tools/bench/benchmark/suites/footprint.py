"""The memory that each allocator needs for the shapes in tools/bench/footprint."""

from __future__ import annotations

import dataclasses
import functools
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.bench.benchmark.bench import ROOT, Bench, Words
from tools.bench.benchmark.launch import Sample
from tools.bench.benchmark.results import LIMIT, MALLOCS, PLAIN, Table

SLEEPING_SHAPES = ("bursts", "idle_threads")  # their last argument is the seconds that they sleep
TIMEOUT_S = 150
# Some allocators fill what `calloc` returns, which is 64 GiB in one case.
RSS_LIMIT_MIB = 4608
BUSY_AT_ONCE, SLEEPING_AT_ONCE = 2, 10


def read_cases() -> tuple[dict[str, int], dict[str, int]]:
    """The limit of each case: of those that free, and of those that leak."""
    text = (ROOT / "tools/bench/footprint/cases.txt").read_text()
    freeing, leaking = (
        {" ".join(words[1:]): int(words[0])
         for words in map(str.split, part.splitlines()) if words and words[0].isdigit()}
        for part in text.split("# These leak."))
    return freeing, leaking


def run_shape(bench: Bench, words: Words, case: str, metric: str) -> Sample:
    shape, *arguments = case.split()
    for index in (0, 2) if shape in SLEEPING_SHAPES else (0,):
        arguments[index] = str(max(1, round(int(arguments[index]) * bench.scale)))
    with tempfile.TemporaryDirectory(dir=bench.launcher.scratch) as own:
        launcher = dataclasses.replace(
            bench.launcher, scratch=Path(own), timeout_s=max(bench.launcher.timeout_s, TIMEOUT_S),
            rss_limit_mib=RSS_LIMIT_MIB)
        launcher.run_program([*words, bench.program("shapes"), shape, *arguments])
        return Sample({metric: float(Path(own, "stdout").read_text())})


def measure(bench: Bench, table: Table, limits: dict[str, int], busy_at_once: int) -> None:
    """One run of each is enough. Those that sleep do so together, and the longest starts first."""
    [metric] = table.metrics
    cases = bench.select(table, limits)
    sleeps = {case: int(case.split()[-1]) for case in cases if case.startswith(SLEEPING_SHAPES)}
    contenders = bench.contenders("glibc", *MALLOCS)
    with ThreadPoolExecutor(busy_at_once) as busy, ThreadPoolExecutor(SLEEPING_AT_ONCE) as sleeping:
        runs = {
            case: {
                name: (sleeping if case in sleeps else busy).submit(
                    functools.partial(run_shape, bench, words, case, metric))
                for name, words in contenders.items()
            }
            for case in sorted(cases, key=lambda case: -sleeps.get(case, 0))
        }
        for case in cases:
            bench.gather_row(table, case, runs[case])
            table.rows[case][LIMIT] = [{metric: limits[case]}]
    bench.publish(table)


def footprint(bench: Bench) -> None:
    """ways of using and of leaking memory that cost an allocator too much, each with a limit"""
    bench.make("bench_shapes")
    freeing, leaking = read_cases()
    timed = {case: freeing.pop(case) for case in list(freeing) if case.split()[0].endswith("_ms")}
    measure(bench, Table("footprint-time", "Large blocks", ["cpu_ms"], mode=PLAIN), timed, 1)
    for name, title, limits in (("footprint-free", "Programs that free", freeing),
                                ("footprint-leak", "Programs that leak", leaking)):
        measure(bench, Table(name, title, ["memory_mib"], mode=PLAIN), limits, BUSY_AT_ONCE)
