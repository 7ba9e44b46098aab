"""Stalls and pauses on large heaps, and what generations and pacing cost."""

from __future__ import annotations

import functools
import statistics
import tempfile

from tools.bench.benchmark.bench import Bench, Contenders, Trial, Words
from tools.bench.benchmark.launch import Sample, parse_pairs
from tools.bench.benchmark.results import OVER, Figures, Table

CYCLE_METRICS = ["minor_pause_ms", "longest_pause_ms", "minor_cycles", "full_cycles"]
THREAD_COUNTS = (16, 1000)


def cycle_figures(log: str, steady_offset: int) -> Figures:
    """The longest pause covers the whole log; the rest only the steady phase."""

    def pauses_ms(text: str, *kinds: str) -> list[float]:
        cycles = map(parse_pairs, text.splitlines())
        return [float(c["pause_us"]) / 1000 for c in cycles
                if c.get("kind") in kinds and "pause_us" in c]

    minor = pauses_ms(log[steady_offset:], "minor")
    figures: Figures = {
        "minor_cycles": len(minor),
        "full_cycles": len(pauses_ms(log[steady_offset:], "full", "sliced")),
        "longest_pause_ms": max(pauses_ms(log, "minor", "full", "sliced"), default=0),
    }
    if minor:
        figures["minor_pause_ms"] = statistics.median(minor)
    return figures


def run_logged(bench: Bench, command: Words) -> Sample:
    """The log stays in memory: a write to a disk can stall the program longer than any pause."""
    with tempfile.NamedTemporaryFile("r", dir="/dev/shm", prefix="genc-bench-") as log:
        sample = bench.launcher.run_workload([f"GENC_LOG={log.name}", *command])
        if text := log.read():
            sample.figures.update(cycle_figures(text, int(sample.figures.get("log_offset", 0))))
    return sample


def logged_trials(bench: Bench, contenders: Contenders, command: Words) -> dict[str, Trial]:
    return {name: functools.partial(run_logged, bench, words + command)
            for name, words in contenders.items()}


def steady(bench: Bench, mode: str, **parameters: int) -> Words:
    return bench.workload_command("steady", mode, *(f"{k}={v}" for k, v in parameters.items()))


def stall(bench: Bench) -> None:
    table = Table("stall", "512 MiB live, with a steady leak of young and old blocks",
                  ["stall_ms", "time_s", "cpu_s", "rss_mib", *CYCLE_METRICS])
    command = steady(bench, "leak", live_mib=512, churn_mib=2048, old_percent=50)
    contenders = bench.contenders("boehm", variants=["no-tracker"])
    bench.measure(table, {"steady leak": logged_trials(bench, contenders, command)})


def quiet(bench: Bench) -> None:
    def run(live_mib: int) -> Sample:
        command = steady(bench, "leak", live_mib=live_mib, churn_mib=2048)
        return Sample(run_logged(bench, bench.genc() + command).figures)

    table = Table("quiet", "Minor cycles beside a quiet old space", [*CYCLE_METRICS, "rss_mib"],
                  reference="200 MiB", mode=OVER)
    bench.measure(table, {"quiet heap": {"200 MiB": lambda: run(200), "2 GiB": lambda: run(2048)}})


def written(bench: Bench) -> None:
    table = Table("written", "A large table written at random, never freeing",
                  ["time_s", "cpu_s", "rss_mib", "stall_ms"])
    contenders = bench.contenders(variants=["full-cycles"])
    command = bench.workload_command("table", "leak", times=2)
    bench.measure(table, {"large table": bench.workload_trials(contenders, command)})


def threads(bench: Bench) -> None:
    table = Table("threads", "64 MiB live and a steady leak, by number of threads",
                  ["time_s", "stall_ms", *CYCLE_METRICS])
    contenders = bench.contenders("boehm")
    shapes = {"1 thread": (1, 0)}
    shapes |= {f"{count} idle": (1, count - 1) for count in THREAD_COUNTS}
    shapes |= {f"{count} busy": (count, 0) for count in THREAD_COUNTS}
    bench.measure(table, {
        row: logged_trials(bench, contenders, steady(
            bench, "leak", live_mib=64, churn_mib=512, old_percent=5, busy=busy, idle=idle))
        for row, (busy, idle) in shapes.items()
    })


def building(bench: Bench) -> None:
    table = Table("building", "Building a 2 GiB heap without leaking",
                  ["time_s", "cpu_s", "rss_mib", "stall_ms"])
    contenders = bench.contenders("glibc")
    contenders["no-cycles"] = bench.genc("GENC_RECLAIM=never", "GENC_MIN_HEAP=64G")
    command = steady(bench, "free", live_mib=2048)
    bench.measure(table, {"growing heap": bench.workload_trials(contenders, command)})


def pauses(bench: Bench) -> None:
    """stalls and pauses by heap size and threads; the cost of generations and pacing"""
    bench.make("bench_steady", "bench_table")
    for measure in (stall, quiet, written, threads, building):
        measure(bench)
