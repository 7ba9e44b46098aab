"""Results as tables, for a terminal or in Markdown."""

from __future__ import annotations

from collections.abc import Callable

from tools.bench.benchmark import targets
from tools.bench.benchmark.results import (
    ADDED, METRIC_TITLES, OVER, PLAIN, VERSUS, Number, Results, Table)

Grid = list[list[str]]  # a header, then rows
Style = Callable[[str, list[Grid]], str]

COUNTS = ("minor_cycles", "full_cycles")  # shown as they are, never as ratios
LEGENDS = {
    VERSUS: "{0}'s own figure, then {0}'s divided by each other's. Below 1, {0} is better.",
    OVER: "The figure for {0}, then each other divided by it.",
    ADDED: "The figure for {0}, then what each other adds to it.",
    PLAIN: "Each one's own figure.",
}


def show(value: Number) -> str:
    """Three significant digits, and never an exponent."""
    if value is None:
        return "-"
    decimals = next((n for n in range(4) if abs(value) >= 10 ** (2 - n)), 4) if value else 0
    return f"{value:,.{decimals}f}"


def show_comparison(table: Table, value: Number) -> str:
    if value is None:
        return "-"
    if table.mode == PLAIN:
        return show(value)
    if table.mode == ADDED:
        return f"{value:+.3f}"
    return f"{value:.{2 if value >= 0.1 else 3}f}x"


def show_own(table: Table, row: str, metric: str) -> str:
    spread = table.spread(row, metric)
    own = show(table.median(row, table.reference, metric))
    return own if spread is None else f"{own} ±{spread:.0%}"


def show_mean(table: Table, other: str, metric: str) -> str:
    mean, extremes = table.mean(other, metric), table.mean_range(other, metric)
    if mean is None or extremes is None:
        return show_comparison(table, mean)
    return "{} ({} to {})".format(*(show_comparison(table, value) for value in (mean, *extremes)))


def metric_grid(table: Table, metric: str, others: list[str]) -> Grid:
    grid = [[METRIC_TITLES[metric], table.reference, *others]]
    for row in table.rows:
        compared = (show_comparison(table, table.compare(row, o, metric)) for o in others)
        grid.append([row, show_own(table, row, metric), *compared])
    means = [table.mean(other, metric) for other in others]
    if len(table.rows) > 1 and any(means):
        grid.append(["geometric mean", "", *(show_mean(table, o, metric) for o in others)])
    return grid


def table_grids(table: Table) -> list[Grid]:
    """A grid for each metric that can be compared, and one for all that cannot."""
    grids, alone = [], []
    for metric in table.metrics:
        others = [o for o in table.others() if any(v is not None for v in table.column(o, metric))]
        if others and metric not in COUNTS:
            grids.append(metric_grid(table, metric, others))
        else:
            alone.append(metric)
    if alone:
        grids.append([[table.reference, *(METRIC_TITLES[metric] for metric in alone)]])
        for row in table.rows:
            grids[-1].append([row, *(show_own(table, row, m) for m in alone)])
    return grids


def summary_grids(table: Table) -> list[Grid]:
    """Only the geometric means, for a table that has them."""
    others = table.others()
    grid = [["geometric mean", *others]]
    for metric in table.metrics:
        means = [table.mean(other, metric) for other in others]
        if any(means) and metric not in COUNTS:
            title = METRIC_TITLES[metric].rpartition(",")[0] or METRIC_TITLES[metric]
            grid.append([title, *(show_mean(table, o, metric) for o in others)])
    return [grid] if len(table.rows) > 1 and len(grid) > 1 else table_grids(table)


def as_text(heading: str, grids: list[Grid]) -> str:
    lines = [f"== {heading}"]
    first = max((len(row[0]) for grid in grids for row in grid), default=0)
    for grid in grids:
        widths = [max(8, *map(len, column)) for column in zip(*grid)][1:]
        lines.append("")
        for name, *cells in grid:
            lines.append("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip())
    return "\n".join(lines) + "\n"


def as_markdown(heading: str, grids: list[Grid]) -> str:
    lines = ["### " + heading.replace("\n", "\n\n")]
    for header, *rows in grids:
        lines.append("")
        for cells in (header, ["---", *["---:"] * (len(header) - 1)], *rows):
            lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    return "\n".join(lines) + "\n"


def render_table(table: Table, style: Style, brief: bool) -> str:
    legend = "\n" + LEGENDS[table.mode].format(table.reference) if table.others() else ""
    grids = summary_grids(table) if brief else table_grids(table)
    return style(f"{table.title} [{table.name}]{legend}", grids)


def render_conclusion(results: Results, style: Style) -> str:
    """The targets that this run measured, the failures, and where it all ran."""
    parts = []
    if verdicts := targets.evaluate(results):
        grid = [["target", "measured", "at most", "result"]]
        for title, value, limit in verdicts:
            grid.append([title, show(value), f"{limit:g}", "met" if value <= limit else "MISSED"])
        parts.append(style("Targets", [grid]))
    notes = [f"- {name}: {value}" for name, value in results.about.items()]
    notes += [f"- FAILED {failure}" for failure in results.failures]
    parts.append(style("This run", []) + "\n" + "\n".join(notes) + "\n")
    return "\n".join(parts)
