"""The command line."""

from __future__ import annotations

import argparse
import math
import os
import platform
import re
import shlex
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from tools.bench.benchmark import chart, report
from tools.bench.benchmark.bench import PEERS, ROOT, VARIANTS, Bench, SetupFailed, Words
from tools.bench.benchmark.launch import Launcher
from tools.bench.benchmark.results import Results, Table
from tools.bench.benchmark.suites import (
    api, footprint, leaks, libgc, pauses, programs, scaling, servers, stalls, workloads)

SUITES: dict[str, Callable[[Bench], None]] = {
    "tuning": workloads.tuning,
    "held-out": workloads.held_out,
    "footprint": footprint.footprint,
    "servers": servers.servers,
    "stalls": stalls.stalls,
    "pauses": pauses.pauses,
    "programs": programs.programs,
    "startup": programs.startup,
    "leaky": programs.leaky,
    "api": api.api,
    "libgc": libgc.libgc,
    "leaks": leaks.leaks,
    "scaling": scaling.scaling,
}
QUICK_SCALE = 0.1

DESCRIPTION = """\
Measures genc beside glibc, Boehm's collector, mimalloc, jemalloc and tcmalloc.
It installs the Debian packages that are missing, builds what it needs, runs the
contenders in turn, checks that their results agree, and prints medians as ratios,
followed by genc's targets. Use a quiet machine with 16 GiB of memory.
"""
EPILOG = """\
Boehm runs as it comes and with a 48 MiB initial heap, and each row uses the better.
"best malloc" is the fastest of the three in each row. Allocators that do not collect
are not timed where nothing is freed, unless --peers names them. The worst stall is the
longest gap between clock reads taken every few dozen operations; with more busy
threads than cores it includes waiting for a core. Programs run in a clean environment.
The leaks suite has its own contenders, and always uses the build's command and library.

A figure's ± is the interquartile range of its runs, and a mean's range is what single
repeats give. The footprint and servers suites run each contender once, side by side.

The targets are meant for whole tables at scale 1. The exit status ignores them: it is
1 if a run failed or results differed.

examples:
  tools/bench/run                                  everything
  tools/bench/run tuning --quick                   a first look
  tools/bench/run tuning --only 'tuning-leak/t*'   some rows of one table
  tools/bench/run programs --variant defer         genc beside a variant of itself
  tools/bench/run tuning --peers none --variant old:LD_PRELOAD=/tmp/libgenc.so
  tools/bench/run --load build/bench.json --markdown --brief --chart chart.svg
"""


def positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        value = kind(text)
        if not 0 < value < math.inf:
            raise argparse.ArgumentTypeError(f"{text} is not a number above 0")
        return value

    return number


def peer_list(text: str) -> list[str]:
    names = [] if text == "none" else [name.strip() for name in text.split(",")]
    if unknown := [name for name in names if name not in PEERS]:
        raise argparse.ArgumentTypeError(f"no peer {unknown[0]!r}; there are {', '.join(PEERS)}")
    return names


def variant(text: str) -> tuple[str, Words]:
    if text in VARIANTS:
        return text, VARIANTS[text]
    match = re.fullmatch(r"(?:([\w.-]+):)?(\w+=[^,]*(?:,\w+=[^,]*)*)", text)
    if not match or match[1] in ("genc", *PEERS):
        raise argparse.ArgumentTypeError(
            f"{text!r} is neither [NEW-NAME:]K=V[,K=V...] nor one of {', '.join(VARIANTS)}")
    return match[1] or match[2].replace("/", "_"), match[2].split(",")


def parse_arguments() -> argparse.Namespace:
    suites = "".join(f"  {name:10}{suite.__doc__}\n" for name, suite in SUITES.items())
    parser = argparse.ArgumentParser(
        prog="tools/bench/run", description=f"{DESCRIPTION}\nsuites:\n{suites}", epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help="the suites to run (default: all)")
    add("--only", action="append", default=[], metavar="GLOB",
        help="run only the rows named ROW or TABLE/ROW; may be repeated")
    add("--peers", type=peer_list, metavar="LIST",
        help=f"'none', or some of {','.join(PEERS)} (default: those that suit each table)")
    add("--variant", action="append", default=[], type=variant,
        help="also run genc with other settings: [NAME:]K=V[,K=V...], or one of "
        + ", ".join(f"{name} ({words[0]})" for name, words in VARIANTS.items()))
    add("--repeats", type=positive(int), metavar="N", help="runs of each contender (default: 3)")
    add("--scale", type=positive(float), metavar="X",
        help="multiply each workload's size; the real programs keep theirs (default: 1)")
    add("--quick", action="store_true", help=f"default to --scale {QUICK_SCALE} --repeats 1")
    add("--timeout", type=positive(float), default=60, metavar="S",
        help="give up on a run after this many seconds (default: 60)")
    add("--lib", type=Path, metavar="FILE", help="preload this libgenc.so, not the build's")
    add("--build", type=Path, default=ROOT / "build", metavar="DIR",
        help="the CMake build directory (default: build)")
    add("--no-build", action="store_true", help="install and build nothing")
    add("--json", type=Path, metavar="FILE",
        help="where every sample is saved, after each table (default: DIR/bench.json)")
    add("--load", type=Path, metavar="FILE", action="append",
        help="run nothing, and report a saved run; may be repeated, and later tables win")
    add("--markdown", action="store_true", help="print the tables in Markdown")
    add("--brief", action="store_true", help="print geometric means in place of their rows")
    add("--chart", type=Path, metavar="FILE", help="write an SVG chart of the run times")
    arguments = parser.parse_intermixed_args()
    if unknown := [name for name in arguments.suites if name not in SUITES]:
        parser.error(f"no suite {unknown[0]!r}; there are {', '.join(SUITES)}")
    if arguments.lib and not arguments.lib.is_file():
        parser.error(f"--lib: {arguments.lib} is not a file")
    for output in (arguments.json, arguments.chart):
        if output and not output.parent.is_dir():
            parser.error(f"cannot write {output}: {output.parent} is not a directory")
    return arguments


def describe_run() -> dict[str, str]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return {
        "command": shlex.join(["tools/bench/run", *sys.argv[1:]]),
        "date": time.strftime("%Y-%m-%d"),
        "machine": f"{model[1] if model else platform.machine()}, "
        f"{len(os.sched_getaffinity(0))} cores, {memory_gib:.0f} GiB",
        "system": f"Linux {platform.release()}, {os.confstr('CS_GNU_LIBC_VERSION')}",
        "load average at the start": f"{os.getloadavg()[0]:.1f}",
    }


def run_suites(arguments: argparse.Namespace, show: Callable[[Table], None]) -> Results:
    build = arguments.build.resolve()
    saved = arguments.json or build / "bench.json"
    measure = build / "tools/bench/bench_measure"
    results = Results(describe_run())

    def on_table(table: Table) -> None:
        results.save(saved)
        if sys.stderr.isatty():
            print("\033[K", end="", file=sys.stderr, flush=True)
        show(table)

    with tempfile.TemporaryDirectory(prefix="genc-bench-") as scratch:
        bench = Bench(
            build=build,
            library=arguments.lib and arguments.lib.resolve(),
            chosen_peers=arguments.peers,
            variants=dict(arguments.variant),
            patterns=arguments.only,
            scale=arguments.scale or (QUICK_SCALE if arguments.quick else 1),
            repeats=arguments.repeats or (1 if arguments.quick else 3),
            may_build=not arguments.no_build,
            launcher=Launcher(measure, Path(scratch), arguments.timeout),
            results=results,
            on_table=on_table,
        )
        bench.prepare()
        for name in dict.fromkeys(arguments.suites or SUITES):
            try:
                SUITES[name](bench)
            except SetupFailed as error:
                bench.fail(name, str(error))
    if not results.tables and not results.failures:
        raise SetupFailed("no row matches --only")
    results.save(saved)
    return results


def main() -> int:
    arguments = parse_arguments()
    style = report.as_markdown if arguments.markdown else report.as_text

    def show(table: Table) -> None:
        print(report.render_table(table, style, arguments.brief), flush=True)

    try:
        if arguments.load:
            results = Results.merged([Results.load(path) for path in arguments.load])
            for table in results.tables:
                show(table)
        else:
            results = run_suites(arguments, show)
        print(report.render_conclusion(results, style), end="")
        if arguments.chart:
            arguments.chart.write_text(chart.render(results))
    except (SetupFailed, OSError, ValueError) as error:
        print(f"tools/bench/run: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 1 if results.failures else 0
