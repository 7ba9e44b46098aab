"""Pauses on large heaps, and what generations and pacing cost."""

from __future__ import annotations

from tools.bench.benchmark.bench import Bench, Words
from tools.bench.benchmark.launch import Sample
from tools.bench.benchmark.logs import CYCLE_METRICS, logged_trials, run_logged
from tools.bench.benchmark.results import OVER, Table

THREAD_COUNTS = (16, 1000)


def steady(bench: Bench, mode: str, **parameters: int) -> Words:
    return bench.workload_command("steady", mode, *(f"{k}={v}" for k, v in parameters.items()))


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
    """pauses by heap size and threads; the cost of generations and pacing"""
    bench.make("bench_steady", "bench_table")
    for measure in (quiet, written, threads, building):
        measure(bench)
