"""The allocation-bound workloads, each with and without free."""

from __future__ import annotations

from tools.bench.benchmark.bench import ROOT, Bench
from tools.bench.benchmark.logs import logged_trials
from tools.bench.benchmark.results import MALLOCS, Table

METRICS = ["time_s", "cpu_s", "rss_mib", "stall_ms"]
MODES = {
    "free": ("that free", ("glibc", *MALLOCS), METRICS),
    "leak": ("that never free", ("boehm",), [*METRICS, "search_percent"]),
}


def run_set(bench: Bench, folder: str) -> None:
    sources = sorted((ROOT / "tools/bench/workloads" / folder).iterdir())
    for mode, (description, peers, metrics) in MODES.items():
        table = Table(f"{folder}-{mode}", f"{folder.capitalize()} workloads {description}", metrics)
        if names := bench.select(table, (source.stem for source in sources)):
            contenders = bench.contenders(*peers)
            bench.make(*(f"bench_{name}" for name in names))
            trials = logged_trials if mode == "leak" else Bench.workload_trials
            bench.measure(table, {
                name: trials(bench, contenders, bench.workload_command(name, mode))
                for name in names
            })


def tuning(bench: Bench) -> None:
    """the workloads that genc is tuned on, with and without free"""
    run_set(bench, "tuning")


def held_out(bench: Bench) -> None:
    """workloads that are only ever measured, never profiled or tuned on"""
    run_set(bench, "held-out")
