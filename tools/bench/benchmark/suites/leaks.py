"""The genc command: what leak hunting adds to a run, and how long each subcommand takes."""

from __future__ import annotations

import contextlib
import functools
import subprocess
from collections.abc import Iterator

from tools.bench.benchmark.bench import Bench, Contenders, SetupFailed, Trial, Words, set_up
from tools.bench.benchmark.launch import ENVIRONMENT, Sample
from tools.bench.benchmark.results import OVER, Table
from tools.bench.benchmark.suites.programs import METRICS, measure_cases

PROGRAMS = ("python-malloc", "lua", "gawk", "jq", "bison")
WORKLOADS = ("trees", "strings")
# Shell loops. None of these programs leaks, so LeakSanitizer never starts its symbolizer.
SCRIPTS = {
    "sh pipelines": ("sh", "x=$(ls / | grep u | wc -l)"),
    "bash commands": ("bash", "/bin/echo $i"),
    "bash, no malloc": ("bash", "/bin/true"),
}
PROFILED = (*WORKLOADS, "threads")
PROFILED_SHARE = 0.1  # of the usual work, since heaptrack is slow
SCRIPT_ROUNDS = 200
SITE_COUNTS = {"small": 10_000, "large": 100_000}
FORMATS = ("text", "json", "html", "pprof")


def genc_command(bench: Bench, *words: str) -> Words:
    return [str(bench.build / "genc"), *words]


def hunters(bench: Bench) -> Contenders:
    """Each does its whole job, the report included, and exits with the program's status."""
    report = str(bench.launcher.scratch / "report")
    return {
        "glibc": [],
        "genc run": genc_command(bench, "run", "--"),
        "genc run sampled": genc_command(bench, "run", "--report", "-o", report, "--"),
        "genc leaks": genc_command(bench, "leaks", "--error-exitcode", "0", "-o", report, "--"),
        "lsan": ["LD_PRELOAD=liblsan.so.0", "LSAN_OPTIONS=exitcode=0"],
    }


def added_time(bench: Bench) -> None:
    contenders = hunters(bench)
    table = Table("leaks-programs", "Leak hunting in real programs", METRICS, "glibc", OVER)
    measure_cases(bench, table, PROGRAMS, contenders)
    table = Table("leaks-workloads", "Leak hunting when allocation-bound", METRICS, "glibc", OVER)
    bench.measure(table, {
        name: bench.workload_trials(contenders, bench.workload_command(name, "free"))
        for name in WORKLOADS
    })
    table = Table("leaks-scripts", "Leak hunting in short processes", METRICS, "glibc", OVER)
    rounds = max(1, round(SCRIPT_ROUNDS * bench.scale))
    bench.measure(table, {
        row: {
            name: functools.partial(
                bench.launcher.run_program,
                [*words, shell, "-c", f"for i in $(seq {rounds}); do {body}; done; :"],
            )
            for name, words in contenders.items()
        }
        for row, (shell, body) in SCRIPTS.items()
    })


def profiling(bench: Bench) -> None:
    """Both write their result, which for heaptrack is not yet a report."""
    bench.install(["heaptrack"])
    output = str(bench.launcher.scratch / "profile")
    contenders: Contenders = {
        "glibc": [],
        "genc profile": genc_command(bench, "profile", "-o", output, "--"),
        "heaptrack": ["heaptrack", "-o", output],
    }
    table = Table("leaks-profile", "Heap profiles", METRICS, "glibc", OVER)
    bench.measure(table, {
        name: bench.workload_trials(
            contenders, bench.workload_command(name, "free", times=PROFILED_SHARE))
        for name in PROFILED
    })


@contextlib.contextmanager
def waiting_process(bench: Bench, command: Words) -> Iterator[int]:
    """Yields the pid of a program that has done its work with every stack recorded."""
    with subprocess.Popen(
        ["env", *bench.genc("GENC_STACKS=all"), *command, "wait=1"],
        stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=ENVIRONMENT,
    ) as process:
        try:
            if not process.stdout or process.stdout.readline() != b"ready\n":
                raise SetupFailed(f"{command[0]} did not start under genc")
            yield process.pid
        finally:
            process.kill()


def subcommand_lines(bench: Bench, program: Words, pid: int) -> dict[str, Words]:
    output = str(bench.launcher.scratch / "report")
    first, second = (str(bench.launcher.scratch / f"{pid}-{n}.snap") for n in (1, 2))
    for path in (first, second):
        set_up(*genc_command(bench, "snapshot", "-o", path, str(pid)))
    return {
        "run": ["run", "--", *program],
        "leaks": ["leaks", "--error-exitcode", "0", "-o", output, "--", *program],
        "snapshot": ["snapshot", "-o", output, str(pid)],
        "stat": ["stat", str(pid)],
        **{f"report {f}": ["report", "--format", f, "-o", output, first] for f in FORMATS},
        "diff": ["diff", first, second],
        "why": ["why", first],
    }


def subcommands(bench: Bench) -> None:
    def run(words: Words) -> Sample:
        return Sample(bench.launcher.run_in_turn([genc_command(bench, *words)], 1)[0][0])

    rows: dict[str, dict[str, Trial]] = {}
    with contextlib.ExitStack() as processes:
        for size, count in SITE_COUNTS.items():
            program = bench.workload_command("sites", "leak", f"sites={count}")
            pid = processes.enter_context(waiting_process(bench, program))
            for row, words in subcommand_lines(bench, program, pid).items():
                rows.setdefault(row, {})[size] = functools.partial(run, words)
        title = "Each subcommand: 10,000 allocation sites, then 100,000"
        bench.measure(Table("commands", title, ["time_ms", "rss_mib"], "small", OVER), rows)


def leaks(bench: Bench) -> None:
    """genc leaks beside LeakSanitizer, genc profile beside heaptrack; each subcommand"""
    bench.make("genc", "genc_command", "bench_sites", *(f"bench_{name}" for name in PROFILED))
    added_time(bench)
    profiling(bench)
    subcommands(bench)
