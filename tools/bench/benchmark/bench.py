"""What a suite works with: the contenders, the built programs, and interleaved repetition."""

from __future__ import annotations

import fnmatch
import functools
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path

from tools.bench.benchmark.launch import Launcher, RunFailed, Sample, TooLarge
from tools.bench.benchmark.results import MALLOCS, Results, Table

ROOT = Path(__file__).resolve().parents[3]

Words = list[str]  # what precedes a command: NAME=VALUE settings, then perhaps a wrapper
Contenders = dict[str, Words]
Trial = Callable[[], Sample]

PEERS = ("glibc", "boehm", *MALLOCS)
MALLOC_LIBRARIES = {
    "mimalloc": "libmimalloc.so",
    "jemalloc": "libjemalloc.so",
    "tcmalloc": "libtcmalloc_minimal.so",
}
BOEHM_SETTINGS: Contenders = {"boehm/default": [], "boehm/48M": ["GC_INITIAL_HEAP_SIZE=48M"]}
VARIANTS: Contenders = {
    "no-huge-pages": ["GENC_HUGE_PAGES=0"],
    "no-tracker": ["GENC_TRACKER=none"],
    "full-cycles": ["GENC_CYCLES=full"],
    "defer": ["GENC_FREE=defer"],
    "eager": ["GENC_RECLAIM=eager"],
}

# A hypervisor may take back memory that has been free for a few seconds, and touching it again
# is then many times slower. So before each run, a little more is touched than its row has needed.
WARM_MARGIN = 1.25


class SetupFailed(Exception):
    pass


def set_up(*command: str | Path) -> None:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode != 0:
        raise SetupFailed(f"{' '.join(map(str, command))} failed:\n{done.stdout[-4000:]}")


@dataclass
class Bench:
    build: Path
    library: Path | None  # None for the one in `build`
    chosen_peers: Sequence[str] | None  # None for each table's own choice
    variants: Contenders
    patterns: Sequence[str]
    scale: float
    repeats: int
    may_build: bool
    launcher: Launcher
    results: Results
    on_table: Callable[[Table], None]

    def install(self, packages: Iterable[str]) -> None:
        if self.may_build:
            if subprocess.run([ROOT / "scripts/install-packages", *packages]).returncode != 0:
                raise SetupFailed("could not install the missing packages")

    def prepare(self) -> None:
        self.install(["build", "bench"])
        if self.may_build:
            set_up("cmake", "-S", ROOT, "-B", self.build, "-DGENC_BENCH=ON")
        self.make("bench_measure", "bench_boehm", "bench_warm")
        if self.library is None:
            self.make("genc")

    def make(self, *targets: str) -> None:
        if self.may_build:
            set_up("cmake", "--build", self.build, "--parallel", "2", "--target", *targets)

    def program(self, name: str) -> str:
        return str(self.build / "tools/bench" / f"bench_{name}")

    def genc(self, *settings: str) -> Words:
        return [f"LD_PRELOAD={self.library or self.build / 'libgenc.so'}", *settings]

    def genc_variants(self, variants: Sequence[str] = ()) -> Contenders:
        """genc, then the table's own variants and the user's."""
        wanted: Contenders = {"genc": []}
        wanted |= {name: VARIANTS[name] for name in variants} | self.variants
        return {name: self.genc(*settings) for name, settings in wanted.items()}

    def contenders(self, *default_peers: str, variants: Sequence[str] = ()) -> Contenders:
        peers = default_peers if self.chosen_peers is None else self.chosen_peers
        contenders = self.genc_variants(variants)
        for peer in peers:
            if peer == "boehm":
                preload = f"LD_PRELOAD={self.build / 'tools/bench/libbench_boehm.so'}"
                contenders |= {name: [preload, *rest] for name, rest in BOEHM_SETTINGS.items()}
            elif peer == "glibc":
                contenders[peer] = []
            else:
                contenders[peer] = [f"LD_PRELOAD={MALLOC_LIBRARIES[peer]}"]
        return contenders

    def select(self, table: Table, rows: Iterable[str]) -> list[str]:
        """The rows that --only asks for, by their own name or as TABLE/ROW."""
        return [
            row for row in rows
            if not self.patterns or any(
                fnmatch.fnmatchcase(name, pattern)
                for pattern in self.patterns for name in (row, f"{table.name}/{row}")
            )
        ]

    def workload_command(self, name: str, mode: str, *parameters: str, times: float = 1) -> Words:
        return [self.program(name), mode, str(self.scale * times), *parameters]

    def workload_trial(self, command: Words) -> Trial:
        """A run that has no equal in its row, so its checksum is not compared."""
        return lambda: Sample(self.launcher.run_workload(command).figures)

    def workload_trials(self, contenders: Contenders, command: Words) -> dict[str, Trial]:
        return {
            name: functools.partial(self.launcher.run_workload, words + command)
            for name, words in contenders.items()
        }

    def fail(self, what: str, reason: str) -> None:
        self.results.failures.append(f"{what}: {reason}")
        print(f"FAILED {self.results.failures[-1]}", file=sys.stderr)

    def warm(self, mib: float) -> None:
        if mib:
            self.launcher.run_workload([self.program("warm"), "free", "1", f"mib={mib:.0f}"])

    def gather_row(self, table: Table, row: str, runs: Mapping[str, Future[Sample]]) -> None:
        """For figures that need one run each, and no quiet machine."""
        cells = table.rows[row] = {name: [] for name in runs}
        for name, run in runs.items():
            try:
                cells[name].append(run.result().figures)
            except RunFailed as error:
                if isinstance(error, TooLarge) and name in PEERS:
                    self.results.about[f"{row}, under {name}"] = str(error)
                else:
                    self.fail(f"{table.name}/{row}", f"{name}: {error}")

    def measure_row(self, table: Table, row: str, trials: Mapping[str, Trial]) -> None:
        """Each repeat runs every contender once, starting with a different one. The first run of
        all finds the memory cold, so a median needs three repeats."""
        cells = table.rows[row] = {name: [] for name in trials}
        checksums: dict[str, set[str]] = {}
        running = list(trials)
        peak_mib = 0.0
        for repeat in range(self.repeats):
            start = repeat % max(1, len(running))
            for name in running[start:] + running[:start]:
                if sys.stderr.isatty():
                    print(f"{table.name}/{row}: {name}\033[K\r", end="", file=sys.stderr)
                try:
                    self.warm(WARM_MARGIN * peak_mib)
                    sample = trials[name]()
                except RunFailed as error:
                    self.fail(f"{table.name}/{row}", f"{name}: {error}")
                    running.remove(name)
                    cells[name].clear()
                    continue
                cells[name].append(sample.figures)
                peak_mib = max(peak_mib, sample.figures.get("rss_mib", 0))
                if sample.checksum:
                    checksums.setdefault(sample.checksum, set()).add(name)
        if len(checksums) > 1:
            groups = " | ".join(" ".join(sorted(names)) for names in checksums.values())
            self.fail(f"{table.name}/{row}", f"checksums differ: {groups}")
            for samples in cells.values():
                samples.clear()

    def measure(self, table: Table, rows: Mapping[str, Mapping[str, Trial]]) -> None:
        for row in self.select(table, rows):
            self.measure_row(table, row, rows[row])
        self.publish(table)

    def publish(self, table: Table) -> None:
        if table.rows:
            self.results.tables.append(table)
            self.on_table(table)
