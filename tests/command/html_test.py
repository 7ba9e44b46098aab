"""The HTML report, in headless Chromium. An appended script uses the page as a person would."""

import html
import json
import os
import re
import unittest
from pathlib import Path

from snapshots import Snapshot
from support import PROGRAMS, Case, require

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--window-size=1280,900"]
VISITOR = """
<script>
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((node) => node.textContent);
const label = (node) => node.firstChild?.textContent;
const labels = (selector) => all(selector).map(label);
const press = (selector, text) => all(selector).find((node) => label(node) === text).click();
function search(query) {
  all("#search")[0].value = query;
  all("#search")[0].dispatchEvent(new Event("input"));
  return texts("#sites summary");
}
const seen = { title: document.title };
try { %s } catch (error) { seen.error = error.stack; }
seen.loaded = performance.getEntriesByType("resource").length;
document.documentElement.textContent = JSON.stringify(seen);
</script>
"""


class Page(Case):
    def visit(self, actions):
        with open("report.html", "a") as page:
            page.write(VISITOR % actions)
        sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []
        done = self.call("chromium", *FLAGS, *sandbox, f"--user-data-dir={self.scratch}/profile",
                         "--dump-dom", Path("report.html").resolve().as_uri())
        seen = json.loads(html.unescape(re.search("<html.*?>(.*)</html>", done.stdout, re.S)[1]))
        self.assertIsNone(seen.get("error"))
        self.assertEqual(seen["loaded"], 0)
        return seen

    def test_flame_graph_search_and_timeline(self):
        self.genc("leaks", "-o", "report.html", PROGRAMS / "leaks", status=23)
        seen = self.visit("""
            seen.first = texts("#sites summary")[0];
            seen.flame = labels("#flame button");
            seen.lines = all("#timeline polyline").length;
            seen.found = search("INNER_help");
            seen.foundFlame = labels("#flame button");
            seen.missing = search("no such name");
            search("lose_cycle");
            press("#flame button", "lose_cycle");
            seen.above = labels("#flame .above");
            press("#views button", "Still reachable");
            seen.reachable = search("keep");
        """)
        self.assertRegex(seen["title"], r"3 MiB lost in 30 blocks")
        self.assertRegex(seen["first"], r"^3 MiB1 blocklose_aligned_and_large leaks\.c:\d+")
        self.assertEqual(seen["flame"][:3], ["all", "main", "lose_aligned_and_large"])
        self.assertEqual(seen["lines"], 3)
        self.assertEqual([row[:4] for row in seen["found"]], ["77 B"])
        self.assertEqual(seen["foundFlame"],
                         ["all", "main", "lose_inlined", "outer_helper", "inner_helper"])
        self.assertEqual(seen["missing"], [])
        self.assertEqual(seen["above"], ["main", "all"])
        self.assertEqual(len(seen["reachable"]), 4)

    def test_names_stay_text_and_long_lists_come_in_pages(self):
        markup = "<!--<script><img src=x onerror=\"document.title='ran'\"><\\/script>&lt;"
        snapshot = Snapshot(command=b"</script>" + markup.encode(), failure=markup.encode())
        module = snapshot.module(markup.replace("/", "").encode())
        for i in range(5000):
            snapshot.site([snapshot.frame(i, module)], direct=(i + 1, 1))
        self.genc("report", "-o", "report.html", snapshot.save("a"))
        seen = self.visit("""
            seen.elements = all("img").length;
            seen.command = texts("#origin code")[0];
            seen.row = texts("#sites summary")[0];
            all("#more")[0].click();
            seen.rows = all("#sites summary").length;
        """)
        self.assertEqual(seen["elements"], 0)
        self.assertEqual(seen["command"], "</script>" + markup)
        self.assertIn(markup.replace("/", "") + "+0x1387", seen["row"])
        self.assertEqual(seen["rows"], 100)


def setUpModule():
    require("chromium")


if __name__ == "__main__":
    unittest.main()
