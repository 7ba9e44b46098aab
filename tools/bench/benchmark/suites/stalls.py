"""The worst stall on large heaps: as they come, in a container, and during a snapshot."""

from __future__ import annotations

import functools
import subprocess

from tools.bench.benchmark.bench import Bench, Contenders, Words
from tools.bench.benchmark.launch import ENVIRONMENT, RunFailed, Sample, check_outcome, parse_pairs
from tools.bench.benchmark.logs import CYCLE_METRICS, logged_trials
from tools.bench.benchmark.results import Table
from tools.bench.benchmark.suites.pauses import steady

METRICS = ["stall_ms", "time_s", "cpu_s", "rss_mib", *CYCLE_METRICS]
SMALL_MIB, LARGE_MIB = 512, 3072


def contained(bench: Bench, words: Words) -> Words:
    """The filter is there before the program starts, as it is in a container."""
    return [bench.program("contained"), "env", *words]


def leak_beside(bench: Bench, table: Table, live_mib: int, rows: dict[str, Contenders]) -> None:
    """Enough old blocks die for full cycles to run while the program leaks."""
    command = steady(bench, "leak", live_mib=live_mib, churn_mib=max(2048, live_mib * 3 // 2),
                     old_percent=50)
    bench.measure(table, {row: logged_trials(bench, rows[row], command) for row in rows})


def small_heap(bench: Bench) -> None:
    contenders = bench.contenders("boehm")
    contenders.pop("boehm/48M", None)  # Its heap is far larger anyway.
    filtered = {name: contained(bench, words) for name, words in contenders.items()}
    for name, where, chosen in ("stall", "", contenders), ("contained", ", filtered", filtered):
        table = Table(name, f"512 MiB live and leaking young and old blocks{where}", METRICS)
        leak_beside(bench, table, SMALL_MIB, {"steady leak": chosen})


def large_heap(bench: Bench) -> None:
    contenders = bench.contenders()
    table = Table("stall-large", "3 GiB live and leaking young and old blocks", METRICS)
    leak_beside(bench, table, LARGE_MIB, {
        "3 GiB": contenders,
        "3 GiB, filtered": {name: contained(bench, words) for name, words in contenders.items()},
    })


def run_snapshot(bench: Bench, command: Words) -> Sample:
    """The program is busy throughout, and counts stalls only from when its heap is built."""
    output = str(bench.launcher.scratch / "stall.snap")
    with subprocess.Popen(["env", *command], env=ENVIRONMENT, text=True, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            if not process.stdout or process.stdout.readline() != "ready\n":
                raise RunFailed("the program did not start")
            taking = bench.launcher.run_program(
                [str(bench.build / "genc"), "snapshot", "-o", output, str(process.pid)])
            printed, errors = process.communicate(timeout=bench.launcher.timeout_s)
        except subprocess.TimeoutExpired:
            raise RunFailed("the program did not end") from None
        finally:
            process.kill()
    check_outcome(process.returncode, errors)
    return Sample({"stall_ms": float(parse_pairs(printed)["stall_ms"]),
                   "time_s": taking.figures["time_s"]})


def snapshots(bench: Bench) -> None:
    shapes = {"512 MiB": (SMALL_MIB, False), "512 MiB, filtered": (SMALL_MIB, True),
              "3 GiB, filtered": (LARGE_MIB, True)}
    bench.measure(Table("snapshot", "During genc snapshot", ["stall_ms", "time_s"]), {
        row: {
            name: functools.partial(
                run_snapshot, bench, (contained(bench, words) if is_filtered else words)
                + steady(bench, "free", live_mib=live_mib, wait=1))
            for name, words in bench.genc_variants().items()
        }
        for row, (live_mib, is_filtered) in shapes.items()
    })


def stalls(bench: Bench) -> None:
    """the worst stall at 512 MiB and 3 GiB, under a container's filter, and for a snapshot"""
    bench.make("bench_steady", "bench_contained", "genc_command")
    for measure in (small_heap, large_heap, snapshots):
        measure(bench)
