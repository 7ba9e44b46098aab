"""Debian's programs that use Boehm's collector, on it and on genc's libgc.so.1."""

from __future__ import annotations

import functools
from collections.abc import Callable
from pathlib import Path

from tools.bench.benchmark.bench import ROOT, Bench, Words
from tools.bench.benchmark.launch import RunFailed, Sample, parse_pairs
from tools.bench.benchmark.results import Table

SOURCES = ROOT / "tools/bench/libgc"
METRICS = ["time_s", "collecting_s", "stall_ms", "rss_mib"]
Command = Callable[[Path, int], Words]  # from a scratch folder and a size in percent


def w3m(scratch: Path, percent: int) -> Words:
    def cell(number: int) -> str:
        words = " ".join(f"word{number * k % 997}" for k in range(1, 4 + number % 9))
        return f'<td><a href="page{number}.html">link {number}</a> <b>{words}</b> &amp; more</td>'

    def table(first: int) -> str:
        rows = ("".join(cell(first + 5 * row + k) for k in range(5)) for row in range(20))
        return f"<h2>Part {first}</h2><table border=1><tr>{'<tr>'.join(rows)}</table>\n"

    page = scratch / "page.html"
    page.write_text("".join(table(100 * number) for number in range(6 * percent)))
    return [f"HOME={scratch}", "w3m", "-dump", "-cols", "120", str(page)]


def guile(script: str, *arguments: str) -> Command:
    return lambda scratch, percent: [
        f"XDG_CACHE_HOME={scratch}", "guile-3.0", str(SOURCES / script), str(percent), *arguments
    ]


def nix(scratch: Path, percent: int) -> Words:
    return [f"HOME={scratch}", "nix-instantiate", "--store", "dummy://", "--eval",
            "--arg", "percent", str(percent), str(SOURCES / "packages.nix")]


def asymptote(scratch: Path, percent: int) -> Words:
    return [f"HOME={scratch}", "asy", "-user", f"percent={percent}",
            str(SOURCES / "geometry.asy")]


def ecl(threads: int) -> Command:
    return lambda _, percent: [f"PERCENT={percent}", f"THREADS={threads}",
                               "ecl", "--norc", "--shell", str(SOURCES / "tables.lisp")]


PROGRAMS: dict[str, tuple[str, Command]] = {  # with the package of each
    "w3m": ("w3m", w3m),
    "guile-trees": ("guile-3.0", guile("trees.scm", "1")),
    "guile-threads": ("guile-3.0", guile("trees.scm", "4")),
    "guile-compile": ("guile-3.0", guile("compile.scm")),
    "nix": ("nix-bin", nix),
    "asymptote": ("asymptote", asymptote),
    "ecl": ("ecl", ecl(1)),
    "ecl-threads": ("ecl", ecl(4)),
}


def run_on_boehm(bench: Bench, command: Words) -> Sample:
    """Each of Boehm's cycles is one stall. Its lazy sweeping is not counted."""
    log = bench.launcher.scratch / "cycles"
    log.write_text("")
    timer = bench.build / "tools/bench/libbench_boehm_timer.so"
    sample = bench.launcher.run_program([f"LD_PRELOAD={timer}", f"BENCH_CYCLES={log}", *command])
    stalls = [float(line) for line in log.read_text().splitlines()]
    return with_cycles(sample, stalls, stalls)


def run_on_genc(bench: Bench, settings: Words, command: Words) -> Sample:
    log = bench.launcher.scratch / "cycles"
    log.write_text("")
    preload, *options = settings
    layer = Path(preload.partition("=")[2]).parent / "genc-libgc/libgc.so.1"
    words = [f"{preload}:{layer}", f"GENC_LOG={log}", *options]
    sample = bench.launcher.run_program(words + command)
    cycles = [pairs for pairs in map(parse_pairs, log.read_text().splitlines()) if pairs]
    if any("skipped" in cycle for cycle in cycles):
        raise RunFailed("a cycle was skipped")
    totals, stalls = ([float(cycle[name]) / 1000 for cycle in cycles if name in cycle]
                      for name in ("total_us", "pause_us"))
    return with_cycles(sample, totals, stalls)


def with_cycles(sample: Sample, totals_ms: list[float], stalls_ms: list[float]) -> Sample:
    figures = {"collecting_s": sum(totals_ms) / 1000, "stall_ms": max(stalls_ms, default=0)}
    return Sample(sample.figures | figures, sample.checksum)


def libgc(bench: Bench) -> None:
    """w3m, Guile, Nix, Asymptote and ECL, on genc in place of Boehm's collector"""
    table = Table("libgc", "Programs that use libgc", METRICS)
    chosen = bench.select(table, PROGRAMS)
    if not chosen:
        return
    bench.install(PROGRAMS[row][0] for row in chosen)
    bench.make("bench_boehm_timer", "genc_libgc")
    scratch = bench.launcher.scratch
    for row in chosen:
        make_command = PROGRAMS[row][1]
        bench.launcher.run_program(make_command(scratch, 2))  # Guile compiles its script.
        command = make_command(scratch, max(2, round(100 * bench.scale)))
        trials = {name: functools.partial(run_on_genc, bench, settings, command)
                  for name, settings in bench.genc_variants().items()}
        trials["boehm"] = functools.partial(run_on_boehm, bench, command)
        bench.measure_row(table, row, trials)
    bench.publish(table)
