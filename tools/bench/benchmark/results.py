"""What a run measured, the arithmetic on it, and its JSON form."""

from __future__ import annotations

import dataclasses
import json
import statistics
from dataclasses import dataclass, field
from pathlib import Path
from typing import Optional

Figures = dict[str, float]
Number = Optional[float]  # None where a figure is missing or a ratio has no meaning

MALLOCS = ("mimalloc", "jemalloc", "tcmalloc")
BEST_MALLOC = "best malloc"
LIMIT = "limit"  # stands among the contenders, in a table whose rows each have one

# How a table compares its reference with each other contender.
VERSUS = "versus"  # reference / other
OVER = "over"  # other / reference
ADDED = "added"  # other - reference
PLAIN = "plain"  # the other's own figure

METRIC_TITLES = {
    "time_s": "time, s",
    "cpu_s": "CPU, s",
    "rss_mib": "peak RSS, MiB",
    "collecting_s": "time collecting, s",
    "stall_ms": "worst stall, ms",
    "time_ms": "time, ms",
    "cpu_ms": "CPU, ms",
    "collecting_s": "time collecting, s",
    "memory_mib": "MiB",
    "idle_mib": "RSS of the largest process, MiB",
    "search_percent": "search for encoded names, % of the time",
    "call_ns": "time per call, ns",
    "minor_pause_ms": "median minor pause, ms",
    "longest_pause_ms": "longest pause, ms",
    "minor_cycles": "minor cycles",
    "full_cycles": "full and sliced cycles",
    "before_over_live": "RSS over live size, before",
    "after_over_live": "RSS over live size, after",
}


def ratio(above: Number, below: Number) -> Number:
    return above / below if above is not None and below else None


def geometric_mean(values: list[Number]) -> Number:
    """None unless every value is there: leaving out a failed row would flatter the rest."""
    positive = [value for value in values if value is not None and value > 0]
    if not values or len(positive) < len(values):
        return None
    return statistics.geometric_mean(positive)


def median_of(samples: list[Figures], metric: str) -> Number:
    values = [sample[metric] for sample in samples if metric in sample]
    return statistics.median(values) if values else None


@dataclass
class Table:
    """Samples by row, then by contender. A contender that failed has none.

    Contenders named PEER/SETTING are one peer. In each row it is represented by the setting with
    the lowest median of the table's first metric, and so is the best malloc.
    """

    name: str
    title: str
    metrics: list[str]
    reference: str = "genc"
    mode: str = VERSUS
    rows: dict[str, dict[str, list[Figures]]] = field(default_factory=dict)

    def others(self) -> list[str]:
        names = {name.partition("/")[0]: None for row in self.rows.values() for name in row}
        names.pop(self.reference, None)
        has_best = self.mode != PLAIN and all(name in names for name in MALLOCS)
        return [*names, BEST_MALLOC] if has_best else [*names]

    def median(self, row: str, contender: str, metric: str) -> Number:
        peers = MALLOCS if contender == BEST_MALLOC else (contender,)
        candidates = [
            samples
            for name, samples in self.rows.get(row, {}).items()
            if samples and name.partition("/")[0] in peers
        ]
        if not candidates:
            return None
        return median_of(min(candidates, key=lambda s: median_of(s, self.metrics[0]) or 0), metric)

    def compare(self, row: str, other: str, metric: str) -> Number:
        own, theirs = self.median(row, self.reference, metric), self.median(row, other, metric)
        if self.mode == PLAIN:
            return theirs
        if own is None or theirs is None:
            return None
        if self.mode == ADDED:
            return theirs - own
        return ratio(own, theirs) if self.mode == VERSUS else ratio(theirs, own)

    def column(self, other: str, metric: str) -> list[Number]:
        return [self.compare(row, other, metric) for row in self.rows]

    def mean(self, other: str, metric: str) -> Number:
        return geometric_mean(self.column(other, metric)) if self.mode in (VERSUS, OVER) else None

    def spread(self, row: str, metric: str) -> Number:
        """The reference's interquartile range, over its median. Of three runs, half the range."""
        values = [s[metric] for s in self.rows[row].get(self.reference, []) if metric in s]
        if len(values) < 2:
            return None
        lower, middle, upper = statistics.quantiles(values, method="inclusive")
        return ratio(upper - lower, middle)

    def mean_range(self, other: str, metric: str) -> tuple[float, float] | None:
        """The lowest and highest mean that one repeat alone gives."""
        counts = [len(samples) for row in self.rows.values() for samples in row.values()]
        means = [self.repeat(index).mean(other, metric) for index in range(max(counts, default=0))]
        present = [mean for mean in means if mean is not None]
        return (min(present), max(present)) if len(present) > 1 else None

    def repeat(self, index: int) -> Table:
        return dataclasses.replace(self, rows={
            row: {name: samples[index:index + 1] for name, samples in cells.items()}
            for row, cells in self.rows.items()
        })


@dataclass
class Results:
    about: dict[str, str]
    tables: list[Table] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def save(self, path: Path) -> None:
        partial = path.with_name(path.name + ".partial")
        partial.write_text(json.dumps(dataclasses.asdict(self)) + "\n")
        partial.replace(path)

    @staticmethod
    def merged(runs: list[Results]) -> Results:
        about = {key: "; ".join(dict.fromkeys(run.about[key] for run in runs if key in run.about))
                 for key in dict.fromkeys(key for run in runs for key in run.about)}
        tables = {table.name: table for run in runs for table in run.tables}
        return Results(about, list(tables.values()), [f for run in runs for f in run.failures])

    @staticmethod
    def load(path: Path) -> Results:
        try:
            saved = json.loads(path.read_text())
            tables = [Table(**table) for table in saved["tables"]]
            return Results(saved["about"], tables, saved["failures"])
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"{path} is not a saved benchmark run: {error}") from error
