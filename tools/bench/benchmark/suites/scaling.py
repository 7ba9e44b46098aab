"""What ten times the size costs."""

from __future__ import annotations

import functools
from collections.abc import Callable

from tools.bench.benchmark.bench import Bench, Trial, Words
from tools.bench.benchmark.results import OVER, Table

Commands = Callable[[Bench, int], dict[str, Words]]


def servers(bench: Bench, mode: str, times: int) -> dict[str, Words]:
    command = functools.partial(bench.workload_command, "steady", mode, times=times)
    same_work = functools.partial(
        bench.workload_command, "steady", mode, "live_mib=8", "churn_mib=300")
    return {
        "heap, 100 MiB": command("live_mib=100", "churn_mib=200", "old_percent=20"),
        "threads, 100": command("live_mib=8", "churn_mib=100", f"busy={100 * times}"),
        "mappings, 2,000": same_work(f"mappings={2000 * times}"),
        "descriptors, 1,000": same_work(f"descriptors={1000 * times}"),
    }


def own_commands(bench: Bench, times: int) -> dict[str, Words]:
    command = functools.partial(bench.workload_command, times=times)
    commands = servers(bench, "leak", times) | {
        "references, a million": command("weak", "leak"),
        "finalizers, a million": command("finalizers", "leak"),
        "sites, 10,000": [f"GENC_LEAKS={bench.launcher.scratch / 'report'}",
                          *command("sites", "leak", "sites=10000")],
    }
    return {row: bench.genc() + words for row, words in commands.items()}


def peer_commands(bench: Bench, times: int) -> dict[str, Words]:
    commands = {f"glibc: {row}": words for row, words in servers(bench, "free", times).items()}
    commands["Boehm: references"] = bench.workload_command("weak_boehm", "leak", times=times)
    return commands


def measure(bench: Bench, name: str, title: str, commands: Commands) -> None:
    rows: dict[str, dict[str, Trial]] = {}
    for times in (1, 10):
        for row, command in commands(bench, times).items():
            rows.setdefault(row, {})[f"{times}x"] = bench.workload_trial(command)
    bench.measure(Table(name, title, ["time_s", "cpu_s", "rss_mib"], "1x", OVER), rows)


def scaling(bench: Bench) -> None:
    """ten times the heap, threads, mappings, descriptors, references, finalizers and sites"""
    bench.make(*(f"bench_{name}"
                 for name in ("steady", "weak", "weak_boehm", "finalizers", "sites")))
    measure(bench, "scaling", "Ten times the size", own_commands)
    if bench.chosen_peers != []:
        measure(bench, "scaling-peers", "Ten times the size, without genc", peer_commands)
