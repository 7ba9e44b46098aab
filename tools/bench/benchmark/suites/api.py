"""Programs linked with -lgenc, beside the same programs linked with -lgc."""

from __future__ import annotations

from tools.bench.benchmark.bench import BOEHM_SETTINGS, Bench, Trial
from tools.bench.benchmark.results import OVER, Table

PAIRED = ("plain", "atomic", "typed", "weak", "finalizers")
CALL_INPUTS = {"small": ("count=10000", "bytes=32"), "large": ("count=1000000", "bytes=65536")}


def paired_trials(bench: Bench, name: str) -> dict[str, Trial]:
    bench.make(f"bench_{name}", f"bench_{name}_boehm")
    trials = bench.workload_trials(bench.genc_variants(), bench.workload_command(name, "leak"))
    if bench.chosen_peers is None or "boehm" in bench.chosen_peers:
        command = bench.workload_command(f"{name}_boehm", "leak")
        trials |= bench.workload_trials(BOEHM_SETTINGS, command)
    return trials


def paired(bench: Bench) -> None:
    table = Table("api", "Linked with -lgenc or -lgc", ["time_s", "cpu_s", "rss_mib"])
    bench.measure(table, {name: paired_trials(bench, name) for name in bench.select(table, PAIRED)})


def handles(bench: Bench) -> None:
    table = Table("handles", "A heap of handles, nine in ten of them dead",
                  ["before_over_live", "after_over_live", "time_s"])
    command = bench.workload_command("handles", "leak")
    bench.measure(table, {"compaction": bench.workload_trials(bench.genc_variants(), command)})


def calls(bench: Bench) -> None:
    """One run times every function, so its figures are turned into rows."""
    table = Table("calls", "Each call: 10,000 objects or 32 bytes, then a million or 64 KiB",
                  ["call_ns"], reference="small", mode=OVER)
    if not bench.select(table, ["functions"]):
        return
    bench.measure_row(table, "functions", {
        size: bench.workload_trial(bench.genc() + bench.workload_command("calls", "leak", *words))
        for size, words in CALL_INPUTS.items()
    })
    for size, samples in table.rows.pop("functions").items():
        for sample in samples:
            for name in filter(lambda figure: figure.startswith("genc_"), sample):
                cell = table.rows.setdefault(name, {}).setdefault(size, [])
                cell.append({"call_ns": sample[name]})
    bench.publish(table)


def api(bench: Bench) -> None:
    """genc.h beside Boehm's API; handle compaction; the time of each call"""
    bench.make("bench_handles", "bench_calls")
    for measure in (paired, handles, calls):
        measure(bench)
