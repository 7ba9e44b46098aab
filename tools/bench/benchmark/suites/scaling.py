"""What ten times the size costs."""

from __future__ import annotations

from tools.bench.benchmark.bench import Bench, Trial, Words
from tools.bench.benchmark.results import OVER, Table


def commands(bench: Bench, times: int) -> dict[str, Words]:
    def command(name: str, *parameters: str) -> Words:
        return bench.genc() + bench.workload_command(name, "leak", *parameters, times=times)

    return {
        "heap, 100 MiB": command("steady", "live_mib=100", "churn_mib=200", "old_percent=20"),
        "threads, 100": command("steady", "live_mib=8", "churn_mib=100", f"busy={100 * times}"),
        "references, a million": command("weak"),
        "finalizers, a million": command("finalizers"),
        "sites, 10,000": [f"GENC_LEAKS={bench.launcher.scratch / 'report'}",
                          *command("sites", "sites=10000")],
    }


def scaling(bench: Bench) -> None:
    """ten times the heap, threads, references, finalizers and allocation sites"""
    bench.make("bench_steady", "bench_weak", "bench_finalizers", "bench_sites")
    rows: dict[str, dict[str, Trial]] = {}
    for times in (1, 10):
        for row, command in commands(bench, times).items():
            rows.setdefault(row, {})[f"{times}x"] = bench.workload_trial(command)
    table = Table("scaling", "Ten times the size", ["time_s", "cpu_s", "rss_mib"], "1x", OVER)
    bench.measure(table, rows)
