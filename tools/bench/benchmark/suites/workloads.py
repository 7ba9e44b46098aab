"""The allocation-bound workloads, each with and without free."""

from __future__ import annotations

from tools.bench.benchmark.bench import PEERS, ROOT, Bench
from tools.bench.benchmark.results import Table

METRICS = ["time_s", "cpu_s", "rss_mib", "stall_ms"]
MODES = {"free": ("that free", PEERS), "leak": ("that never free", ("boehm",))}


def run_set(bench: Bench, folder: str) -> None:
    sources = sorted((ROOT / "tools/bench/workloads" / folder).iterdir())
    for mode, (description, peers) in MODES.items():
        table = Table(f"{folder}-{mode}", f"{folder.capitalize()} workloads {description}", METRICS)
        if names := bench.select(table, (source.stem for source in sources)):
            contenders = bench.contenders(*peers)
            bench.make(*(f"bench_{name}" for name in names))
            bench.measure(table, {
                name: bench.workload_trials(contenders, bench.workload_command(name, mode))
                for name in names
            })


def tuning(bench: Bench) -> None:
    """the workloads that genc is tuned on, with and without free"""
    run_set(bench, "tuning")


def held_out(bench: Bench) -> None:
    """a second set of workloads, which is only ever measured"""
    run_set(bench, "held-out")
