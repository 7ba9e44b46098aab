"""Unmodified programs: the corpus, a short process, and real leaks."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Collection

from tools.bench.benchmark.bench import Bench, Contenders, Words
from tools.bench.benchmark.launch import RunFailed, Sample, check_outcome
from tools.bench.benchmark.results import ADDED, MALLOCS, Table
from tools.corpus import runner
from tools.corpus.cases import CASES, Case

METRICS = ["time_s", "cpu_s", "rss_mib"]
SPAWNS_PER_REPEAT = 150
SHORT_PROCESSES = {"true": ["/bin/true"], "ls /": ["/bin/ls", "/"]}
LEAKY_LINES = 3_000_000
# Each of these leaks on every line of its input in Debian 12. "{}" is the line's number.
LEAKY = {
    "jq": (["jq", 'ltrimstr("a")'], "{}\n"),
    "gawk": (["gawk", "{y=typeof(z[1]); delete z}"], "{}\n"),
    "dc": (["dc"], "5 2 7 | p c\n"),
}


def run_case(bench: Bench, case: Case, words: Words) -> Sample:
    result = runner.run(case, bench.launcher.scratch, words, bench.launcher.timeout_s)
    if result.killed:
        raise RunFailed(result.killed)
    check_outcome(result.status, result.stderr)
    figures = {"time_s": result.seconds, "cpu_s": result.cpu_seconds, "rss_mib": result.rss_mb}
    return Sample(figures, result.digest)


def measure_cases(
    bench: Bench, table: Table, names: Collection[str], contenders: Contenders
) -> None:
    chosen = bench.select(table, names)
    cases = [case for case in CASES if case.name in chosen]
    if cases:
        bench.install(package for case in cases for package in case.packages.split())
    for case in cases:
        runner.prepare(case, bench.launcher.scratch)
        bench.measure_row(table, case.name, {
            name: functools.partial(run_case, bench, case, words)
            for name, words in contenders.items()
        })
    bench.publish(table)


def programs(bench: Bench) -> None:
    """the real programs of tools/corpus"""
    table = Table("programs", "Real programs", METRICS)
    measure_cases(bench, table, [c.name for c in CASES], bench.contenders("glibc", "mimalloc"))


def startup(bench: Bench) -> None:
    """what a short process pays, over hundreds of interleaved runs"""
    table = Table("startup", "A short process", ["time_ms", "rss_mib"], "glibc", ADDED)
    contenders = bench.contenders(*MALLOCS)
    contenders["glibc"] = []
    rounds = max(1, round(SPAWNS_PER_REPEAT * bench.repeats * bench.scale))
    for row in bench.select(table, SHORT_PROCESSES):
        commands = [words + SHORT_PROCESSES[row] for words in contenders.values()]
        try:
            table.rows[row] = dict(zip(contenders, bench.launcher.run_in_turn(commands, rounds)))
        except RunFailed as error:
            bench.fail(f"{table.name}/{row}", str(error))
    bench.publish(table)


def leaky(bench: Bench) -> None:
    """three real leaks of Debian 12, at millions of lines"""
    bench = dataclasses.replace(bench, repeats=1)  # The runs are long, and peaks barely vary.
    count = max(1, round(LEAKY_LINES * bench.scale))
    table = Table("leaky", f"Programs that leak on each of {count:,} lines", ["rss_mib", "time_s"])
    contenders = bench.contenders("glibc")
    stdin = bench.launcher.scratch / "lines"
    for row in bench.select(table, LEAKY):
        command, line = LEAKY[row]
        stdin.write_text("".join(map(line.format, range(1, count + 1))))
        bench.measure_row(table, row, {
            name: functools.partial(bench.launcher.run_program, words + command, stdin)
            for name, words in contenders.items()
        })
    bench.publish(table)
