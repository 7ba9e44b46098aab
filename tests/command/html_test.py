"""The HTML report, used in headless Chromium as a person would."""

import re
import unittest

from browser import Browser
from snapshots import Snapshot
from support import HERE, PROGRAMS, Case, require

MIB = 2**20
UNITS = {"B": 1, "KiB": 2**10, "MiB": MIB}


def parse_size(text):
    number, unit = text.split()
    return float(number) * UNITS[unit]


class Page(Case):
    @classmethod
    def setUpClass(cls):
        cls.page = Browser()
        cls.addClassCleanup(cls.page.close)

    def visit(self, *arguments, status=None):
        self.genc(arguments[0], "-o", "report.html", *arguments[1:], status=status)
        self.page.open("report.html")
        self.assertEqual(self.page.value("performance.getEntriesByType('resource').length"), 0)
        return self.page

    def boxes(self, selector="#flame button"):
        return self.page.each(selector, "node.title.split('\\n')[0]")

    def rows(self):
        return self.page.each("#sites summary", "node.querySelector('.name').textContent")

    def focused(self):
        return self.page.value("document.activeElement.firstChild?.textContent")

    def test_search(self):
        page = self.visit("leaks", PROGRAMS / "leaks", status=23)
        self.assertEqual(page.value("document.title"), "genc: 3 MiB lost in 30 blocks")
        self.assertEqual(self.boxes()[:3], ["all", "main", "lose_aligned_and_large"])
        page.type_in("#search", "INNER_help")
        self.assertEqual(page.texts("#sites .size"), ["77 B"])
        self.assertEqual(self.boxes(),
                         ["all", "main", "lose_inlined", "outer_helper", "inner_helper"])
        self.assertEqual(self.boxes("#flame .match"), ["inner_helper"])
        self.assertEqual(page.texts("#sites summary mark"), ["inner_help"])
        page.type_in("#search", "keep")
        page.click("#views button", "Still reachable")
        self.assertEqual(len(self.rows()), 4)

    def test_what_a_frame_lacks_is_not_found(self):
        self.call("strip", "-o", "bare", PROGRAMS / "leaks")
        page = self.visit("leaks", "./bare")
        for query, is_found in (("null", False), ("undefined", False), ("(", False),
                                ("bare+0x", True)):
            page.type_in("#search", query)
            self.assertEqual(bool(self.rows()), is_found, query)

    def test_the_list_follows_the_zoom_and_back_restores_everything(self):
        page = self.visit("leaks", PROGRAMS / "tangle")
        everything = self.rows()
        page.click("#flame button", "lose_graph")
        self.assertEqual(page.texts("#matches"), ["3 KiB at 5 sites under lose_graph()"])
        page.click("#flame button", "make_right")
        self.assertEqual(page.texts("#sites .size"), ["1.6 KiB"])
        page.click("#zoom-out")
        self.assertEqual(len(self.rows()), 5)
        page.click("#zoom-reset")
        self.assertEqual(self.rows(), everything)

        page.type_in("#search", "make_left")
        page.click("#views button", "Still reachable")
        self.assertEqual(self.rows(), [])
        page.back()
        self.assertEqual(page.texts("#views [aria-pressed=true]"), ["Lost"])
        page.open(PROGRAMS.parent.parent / "CMakeCache.txt")
        page.back("Page.frameStoppedLoading")
        self.assertEqual((page.each("#search", "node.value"), page.texts("#sites .size")),
                         (["make_left"], ["800 B"]))
        page.back()
        self.assertEqual((page.each("#search", "node.value"), self.rows()), ([""], everything))

    def test_leaks_lead_to_their_processes_and_to_the_direct_leak(self):
        page = self.visit("leaks", "sh", "-c", f"'{PROGRAMS}/tangle'; '{PROGRAMS}/endings'; true")
        self.assertEqual(page.texts("#sites .program")[:2], ["tangle", "endings"])
        self.assertEqual(page.texts("#legend .lost b"),
                         page.each("#verdict", "node.textContent.split(' lost')[0]"))
        page.click("#sites .size", "1000 B")
        page.click("#sites [open] .processes a", "endings")
        self.assertEqual(self.rows(), ["lose"])
        self.assertRegex(page.each("#process", "node.selectedOptions[0].text")[0],
                         r"endings \(\d+\): 1000 B lost")
        page.back()
        page.click("#sites .size", "301 B")
        page.click("#sites [open] .behind a")
        self.assertEqual((page.texts("#sites .size"), self.rows()), (["32 B"], ["lose_string()"]))

    def test_the_keyboard(self):
        snapshot = Snapshot()
        outer = snapshot.frame(0xA)
        for i in range(400):
            snapshot.site([snapshot.frame(0x1000 + i), outer], direct=(1000 - i, 1))
        page = self.visit("report", snapshot.save("a"))
        page.press(*["Tab"] * 5)
        self.assertEqual(self.focused(), "all")
        page.press("Tab")
        self.assertEqual(self.focused(), "1000 B")
        page.click("#search")
        page.press("Tab", "ArrowDown", "ArrowDown", "ArrowRight", "Enter")
        self.assertEqual((self.focused(), self.rows()), ("0x1001", ["0x1001"]))
        page.press("Escape")
        self.assertEqual((self.focused(), len(self.rows())), ("0xa", 50))

    def test_troubles_come_before_everything(self):
        page = self.visit("leaks", "--skip", "endings", "--", "sh", "-c", "sh -c 'kill $$'; true")
        self.assertEqual(page.texts("#verdict"), ["A process died of SIGTERM"])
        self.assertRegex(page.texts("#warnings")[0], r"Process \d+ \(\w*sh\) died of SIGTERM")
        page = self.visit("leaks", PROGRAMS / "endings", "bad-frees")
        self.assertEqual(page.texts("#verdict"), ["1000 B lost in 1 block; 2 bad frees"])
        self.assertIn("Double free", page.texts("#bad-frees:not([hidden])")[0])

    def test_encoded_pointers_have_a_view_of_their_own(self):
        snapshot = Snapshot(version=3)
        site = snapshot.site([snapshot.frame(1)], encoded=(640, 10))
        snapshot.add("encodings", site, snapshot.text(b"tagged"), 640, 10, 0, 0)
        page = self.visit("report", snapshot.save("a"))
        self.assertEqual(page.texts("#views [aria-pressed=true]"), ["Encoded pointers"])
        self.assertEqual(page.texts("#sites .encoding"), ["Not a leak. Encoding: tagged"])

    def read_chart(self, share):
        """{series: bytes} at this share of the chart's width: as read out, and as drawn."""
        place = self.page.point_at("#timeline svg", across=share)
        x = place["x"] - self.page.each("#timeline svg", "node.getBoundingClientRect().left")[0]
        axis = self.page.each("#timeline text[text-anchor=end]",
                              "[node.getAttribute('y') - 4, node.textContent]")
        per_pixel = parse_size(axis[-1][1]) / (axis[0][0] - axis[-1][0])
        said, drawn = {}, {}
        for name in ("used", "lost"):
            said[name] = parse_size(self.page.texts(f"#legend .{name} b")[0])
            (line,) = self.page.each(f"#timeline .{name} polyline", "node.getAttribute('points')")
            corners = [tuple(map(float, corner.split(","))) for corner in line.split()]
            (x0, y0), (x1, y1) = next(pair for pair in zip(corners, corners[1:])
                                      if pair[0][0] <= int(x) < pair[1][0])
            drawn[name] = (axis[0][0] - y0 - (y1 - y0) * (x - x0) / (x1 - x0)) * per_pixel
        return said, drawn

    def test_the_chart_shows_what_happened(self):
        """The pauses are what is drawn; the test finds them, however long they turn out to be."""
        page = self.visit("leaks", PROGRAMS / "phases", "400")
        self.assertEqual(page.texts("#verdict"), ["8 MiB lost in 1 block"])
        self.assertEqual(page.texts("#legend .lost b"), ["8 MiB"])
        history = ""
        for step in range(3, 29):
            said, drawn = self.read_chart(step / 30)
            for name in said:
                self.assertAlmostEqual(said[name], drawn[name], delta=MIB / 2, msg=(name, step))
            state = round(said["used"] / MIB), round(said["lost"] / MIB)
            history += {(0, 0): ".", (8, 8): "_", (208, 8): "^"}.get(state, str(state))
        self.assertTrue(re.fullmatch(r"\.*_+\^+_+", history), history)

    def test_a_brief_spike_is_read_out(self):
        snapshot = Snapshot(version=3)
        for seconds, peak in ((0, MIB), (1, 64 * MIB), (2, MIB)):
            snapshot.add("samples", seconds * 10**9, MIB, MIB, 0, peak)
        page = self.visit("report", snapshot.save("a"))
        (width,) = page.each("#timeline svg", "node.clientWidth")
        (left, right), *_ = page.each("#timeline line",
                                      "[node.x1.baseVal.value, node.x2.baseVal.value]")
        page.point_at("#timeline svg", across=(left + right) / 2 / width)
        self.assertEqual(page.texts("#legend .used"), ["In use 1 MiB, briefly 64 MiB"])

    def test_snapshots_of_older_versions(self):
        for version in (1, 2):
            fixture = HERE / f"fixtures/version-{version}.snap"
            report = self.json("report", fixture)
            page = self.visit("report", fixture)
            self.assertEqual(len(self.rows()), len({leak["site"] for leak in report["leaks"]}))
            self.assertIn("An older genc", page.texts("#timeline")[0])

    def test_a_heap_profile(self):
        page = self.visit("profile", PROGRAMS / "phases")
        self.assertRegex(page.texts("#verdict")[0], "^208 MiB at the peak")
        self.assertEqual(self.rows(), ["hold_spike", "lose_at_start"])
        for view in ("Allocations", "Temporary"):
            page.click("#views button", view)
            self.assertEqual((self.rows()[0], page.texts("#sites .size")[0]),
                             ("make_temporaries", "1,000,000"))

    def test_names_stay_text_and_long_lists_come_in_pages(self):
        markup = "<!--<script><img src=x onerror=\"document.title='ran'\"><\\/script>&lt;"
        snapshot = Snapshot(command=b"</script>" + markup.encode(), failure=markup.encode())
        module = snapshot.module(markup.replace("/", "").encode())
        for i in range(5000):
            snapshot.site([snapshot.frame(i, module)], direct=(i + 1, 1))
        page = self.visit("report", snapshot.save("a"))
        page.type_in("#search", "<img")
        self.assertEqual(page.texts("img"), [])
        self.assertEqual(page.texts("#origin code"), ["</script>" + markup])
        self.assertEqual(self.rows()[0], markup.replace("/", "") + "+0x1387")
        page.click("#more")
        self.assertEqual(len(self.rows()), 100)


def setUpModule():
    require("chromium")


if __name__ == "__main__":
    unittest.main()
