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

# How a table compares its reference with each other contender.
VERSUS = "versus"  # reference / other
OVER = "over"  # other / reference
ADDED = "added"  # other - reference

METRIC_TITLES = {
    "time_s": "time, s",
    "cpu_s": "CPU, s",
    "rss_mib": "peak RSS, MiB",
    "stall_ms": "worst stall, ms",
    "time_ms": "time, ms",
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
        return [*names, BEST_MALLOC] if all(name in names for name in MALLOCS) else [*names]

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
        if own is None or theirs is None:
            return None
        if self.mode == ADDED:
            return theirs - own
        return ratio(own, theirs) if self.mode == VERSUS else ratio(theirs, own)

    def column(self, other: str, metric: str) -> list[Number]:
        return [self.compare(row, other, metric) for row in self.rows]

    def mean(self, other: str, metric: str) -> Number:
        return None if self.mode == ADDED else geometric_mean(self.column(other, metric))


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
    def load(path: Path) -> Results:
        try:
            saved = json.loads(path.read_text())
            tables = [Table(**table) for table in saved["tables"]]
            return Results(saved["about"], tables, saved["failures"])
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"{path} is not a saved benchmark run: {error}") from error
