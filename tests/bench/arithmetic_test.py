"""The benchmark's medians, ratios, means and verdicts, on figures small enough to check by eye."""

import unittest
from xml.etree import ElementTree

from tools.bench.benchmark import chart, report, targets
from tools.bench.benchmark.logs import cycle_figures, search_figures
from tools.bench.benchmark.results import ADDED, BEST_MALLOC, LIMIT, OVER, PLAIN, Results, Table


def runs(*times, rss=10):
    return [{"time_s": time, "rss_mib": rss} for time in times]


def never_freeing():
    return Table("tuning-leak", "<Never> freeing", ["time_s", "rss_mib"], rows={
        "a": {"genc": runs(1, 90, 2, rss=100),
              "boehm/default": runs(32, rss=5), "boehm/48M": runs(16, rss=50)},
        "b": {"genc": runs(6, rss=100),
              "boehm/default": runs(3, rss=20), "boehm/48M": runs(4, rss=80)},
    })


def verdicts(*tables):
    return {title: value for title, value, _ in targets.evaluate(Results({}, list(tables)))}


class Arithmetic(unittest.TestCase):
    def test_ratios_are_of_medians_against_the_faster_setting(self):
        table = never_freeing()
        self.assertEqual(table.others(), ["boehm"])
        self.assertEqual(table.column("boehm", "time_s"), [2 / 16, 6 / 3])
        self.assertEqual(table.column("boehm", "rss_mib"), [100 / 50, 100 / 20])

    def test_the_mean_is_geometric(self):
        self.assertAlmostEqual(never_freeing().mean("boehm", "time_s"), 0.5)

    def test_a_failed_row_gives_no_mean_and_no_verdict(self):
        table = never_freeing()
        table.rows["b"]["genc"] = []
        self.assertIsNone(table.mean("boehm", "time_s"))
        self.assertEqual(verdicts(table), {})

    def test_the_best_malloc_is_chosen_in_each_row(self):
        names = ("genc", "mimalloc", "jemalloc", "tcmalloc")
        table = Table("t", "", ["time_s"], rows={
            "a": dict(zip(names, map(runs, (4, 2, 3, 8)))),
            "b": dict(zip(names, map(runs, (4, 9, 9, 8)))),
        })
        self.assertEqual(table.column(BEST_MALLOC, "time_s"), [2, 0.5])

    def test_growth_and_added_cost(self):
        rows = {"a": {"base": runs(2), "other": runs(5)}}
        for mode, expected in ((OVER, 2.5), (ADDED, 3)):
            table = Table("t", "", ["time_s"], "base", mode, rows)
            self.assertEqual(table.compare("a", "other", "time_s"), expected)

    def test_targets(self):
        hunting = Table("leaks-programs", "", ["time_s"], "glibc", OVER, {
            "a": {"glibc": runs(2), "genc leaks": runs(3), "lsan": runs(6)}})
        found = verdicts(never_freeing(), hunting)
        self.assertAlmostEqual(found["tuning-leak: time / Boehm's, worst"], 2)
        self.assertAlmostEqual(found["tuning-leak: MiB beyond Boehm's, worst"], 80)
        self.assertAlmostEqual(found["leaks-programs: added time / LeakSanitizer's"], 0.25)

    def test_minor_pauses_come_from_the_steady_phase(self):
        building = "genc[1]: cycle=1 kind=minor pause_us=9000\n"
        steady = "".join(f"genc[1]: cycle=2 {rest}\n" for rest in (
            "kind=minor pause_us=100", "kind=minor pause_us=300", "kind=sliced pause_us=700",
            'skipped="no stop" pause_us=50'))
        self.assertEqual(cycle_figures(building + steady, len(building)), {
            "minor_pause_ms": 0.2, "longest_pause_ms": 9, "minor_cycles": 2, "full_cycles": 1})

    def test_markdown(self):
        text = report.render_table(never_freeing(), report.as_markdown, brief=False)
        self.assertIn("| a | 2.00 ±2225% | 0.12x |\n| b | 6.00 | 2.00x |\n"
                      "| geometric mean |  | 0.50x |", text)

    def test_a_mean_shows_what_single_repeats_give(self):
        row = {"genc": runs(1, 2, 3), "glibc": runs(4, 4, 4)}
        table = Table("t", "", ["time_s"], rows={"a": row, "b": row})
        self.assertEqual(table.spread("a", "time_s"), 0.5)
        self.assertIn("0.50x (0.25x to 0.75x)", report.render_table(table, report.as_text, True))

    def test_the_search_is_a_share_of_the_run(self):
        log = "genc[1]: cycle=1 search_us=30000\ngenc[1]: cycle=2 search_us=10000\n"
        self.assertEqual(search_figures(log, 2), {"search_percent": 2})
        self.assertEqual(search_figures("genc[1]: cycle=1 kind=full\n", 2), {})

    def test_memory_is_held_against_each_rows_limit(self):
        def row(**figures):
            return {name: [{"idle_mib": mib}] for name, mib in figures.items()}

        shapes = Table("footprint-leak", "", ["idle_mib"], mode=PLAIN, rows={
            "a": row(genc=30, **{LIMIT: 20}), "b": row(genc=100, **{LIMIT: 200})})
        servers = Table("servers", "", ["idle_mib"], mode=PLAIN, rows={"a": row(genc=10, glibc=10)})
        self.assertEqual(list(verdicts(shapes, servers).values()), [1.5, 0.5])
        self.assertIn("| a | 30.0 | 20.0 |", report.render_table(shapes, report.as_markdown, True))

    def test_later_runs_replace_tables_of_the_same_name(self):
        first, second, other = never_freeing(), never_freeing(), Table("other", "", [])
        second.title = "Again"
        merged = Results.merged([Results({"date": "x"}, [first, other], ["failure"]),
                                 Results({"date": "x"}, [second])])
        self.assertEqual(merged, Results({"date": "x"}, [second, other], ["failure"]))

    def test_bars_are_in_proportion(self):
        svg = ElementTree.fromstring(chart.render(Results({}, [never_freeing()])))
        _, genc, boehm = svg.findall("{*}rect")
        self.assertEqual(int(boehm.get("width")), 2 * int(genc.get("width")))
        self.assertIn("<Never> freeing", [text.text for text in svg.findall("{*}text")])
