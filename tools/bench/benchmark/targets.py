"""genc's performance targets, each as a figure that must not pass a limit."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from tools.bench.benchmark.results import BEST_MALLOC, LIMIT, MALLOCS, Number, Results, Table, ratio

Figure = Callable[[Table], Number]
Target = tuple[str, str, Figure, float]  # table, description, figure, limit


def largest(values: list[Number]) -> Number:
    present = [value for value in values if value is not None]
    return max(present) if present and len(present) == len(values) else None


def mean(other: str, metric: str = "time_s") -> Figure:
    return lambda table: table.mean(other, metric)


def worst(other: str, metric: str = "time_s") -> Figure:
    return lambda table: largest(table.column(other, metric))


def highest(metric: str) -> Figure:
    return lambda table: largest([table.median(row, table.reference, metric) for row in table.rows])


def rss_beyond_boehm(table: Table) -> Number:
    pairs = ([table.median(row, n, "rss_mib") for n in ("genc", "boehm")] for row in table.rows)
    return largest([own - theirs if own and theirs else None for own, theirs in pairs])


def share_of_allowance(other: str, factor: float = 1, added: float = 0, metric: str = "") -> Figure:
    """The worst row's figure over what it may be: `factor` times the other's, plus `added`."""

    def share(table: Table, row: str) -> Number:
        own, theirs = (table.median(row, name, metric or table.metrics[0])
                       for name in (table.reference, other))
        return None if theirs is None else ratio(own, factor * theirs + added)

    return lambda table: largest([share(table, row) for row in table.rows])


def share_of_added_time(hunter: str, rival: str) -> Figure:
    def share(table: Table) -> Number:
        own, theirs = table.mean(hunter, "time_s"), table.mean(rival, "time_s")
        return ratio(own - 1, theirs - 1) if own and theirs and theirs > 1 else None

    return share


def all_targets() -> Iterator[Target]:
    for name in ("tuning", "held-out"):
        yield f"{name}-leak", "time / Boehm's, mean", mean("boehm"), 0.5
        yield f"{name}-leak", "time / Boehm's, worst", worst("boehm"), 1
        yield f"{name}-leak", "MiB beyond Boehm's, worst", rss_beyond_boehm, 64
        yield f"{name}-leak", "% of time in the search, worst", highest("search_percent"), 5
        yield f"{name}-free", "time / glibc's, mean", mean("glibc"), 1
        for peer in MALLOCS:
            yield f"{name}-free", f"time / {peer}'s, mean", mean(peer), 0.9
        yield f"{name}-free", "time / best malloc's, worst", worst(BEST_MALLOC), 1.2
    yield "programs", "time / mimalloc's, mean", mean("mimalloc"), 1
    yield "programs", "time / glibc's, worst", worst("glibc"), 1.1
    yield "programs", "RSS / glibc's, mean", mean("glibc", "rss_mib"), 1.05
    yield "programs", "time deferring frees / default", lambda t: ratio(1, mean("defer")(t)), 1.1
    yield "startup", "ms added", worst("genc", "time_ms"), 0.4
    yield "startup", "MiB added", worst("genc", "rss_mib"), 1.5
    yield "leaky", "peak MiB", highest("rss_mib"), 64
    yield "stall", "worst stall / Boehm's", worst("boehm", "stall_ms"), 1 / 40
    yield "contained", "worst stall / Boehm's", worst("boehm", "stall_ms"), 1 / 20
    for name in ("stall-large", "snapshot"):
        yield name, "worst stall, ms", highest("stall_ms"), 20
    for name in ("footprint-time", "footprint-free", "footprint-leak"):
        yield name, "figure / limit, worst", share_of_allowance(LIMIT), 1
    yield "servers", "RSS / (1.2 glibc's + 8 MiB), worst", share_of_allowance("glibc", 1.2, 8), 1
    yield "quiet", "minor pause, 2 GiB / 200 MiB", worst("2 GiB", "minor_pause_ms"), 2
    yield "written", "time / full cycles alone", worst("full-cycles"), 1.1
    yield "api", "time / Boehm's, worst", worst("boehm"), 0.5
    yield "libgc", "time / Boehm's, mean", mean("boehm"), 0.8
    yield "libgc", "time / Boehm's, worst", worst("boehm"), 1
    yield "libgc", "time collecting / Boehm's, mean", mean("boehm", "collecting_s"), 0.5
    yield "libgc", "stall on a large heap / Boehm's", lambda t: t.compare(
        "guile-trees", "boehm", "stall_ms"), 0.1
    yield "libgc", "RSS / allowance, worst", share_of_allowance("boehm", 1.2, 16, "rss_mib"), 1
    yield "handles", "RSS / live size", highest("after_over_live"), 2
    for name in ("leaks-programs", "leaks-workloads", "leaks-scripts"):
        yield name, "added time / LeakSanitizer's", share_of_added_time("genc leaks", "lsan"), 0.5
    yield "leaks-profile", "added time / heaptrack's", share_of_added_time(
        "genc profile", "heaptrack"), 0.2
    for name in ("leaks-programs", "leaks-workloads"):
        yield name, "time sampling / not", lambda t: ratio(
            mean("genc run sampled")(t), mean("genc run")(t)), 1.03
    yield "scaling", "growth in time, worst", worst("10x"), 12
    yield "scaling", "growth in RSS, worst", worst("10x", "rss_mib"), 10


def evaluate(results: Results) -> list[tuple[str, float, float]]:
    """The description, figure and limit of each target that the results can judge."""
    tables = {table.name: table for table in results.tables}
    return [
        (f"{name}: {description}", value, limit)
        for name, description, figure, limit in all_targets()
        if name in tables and (value := figure(tables[name])) is not None
    ]
