"""Each rule of structure passes a sound tree, and names the breach in one that is not."""
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SOUND = {
    "docs/architecture.md": "## Layout\n\n| `gc/` | |\n| `gc/heap/` | |\n| `base/` | |\n",
    "gc/heap/heap.h": "struct heap {\n    int *units;\n};\nextern struct heap heap;\n",
    "base/low.h": "struct events {\n    void (*ended)(void);\n};\n"
                  "void low_set(void (*hook)(void));\nvoid low_run(void);\n"
                  "void low_with(void (*work)(void *), void *argument);\n",
}


def function(name, body="", parameters="void"):
    return f"void {name}({parameters})\n{{\n    {body}\n}}\n"


def source(header, *parts):
    return f'#include "{header}"\n' + "".join(parts)


SOUND["base/low.c"] = source(
    "base/low.h", "static void (*saved)(void);\nstatic void (*job)(void *);\n",
    function("low_set", "saved = hook;", "void (*hook)(void)"),
    function("low_run", "saved();\n    attached->ended();"),
    function("low_with", "job = work;\n    job(argument);", "void (*work)(void *), void *argument"))


class Rules(unittest.TestCase):
    def breaches(self, files):
        with tempfile.TemporaryDirectory() as root:
            for name, text in {**SOUND, **files}.items():
                Path(root, name).parent.mkdir(parents=True, exist_ok=True)
                Path(root, name).write_text(text)
            done = subprocess.run([sys.executable, "-B", "-m", "scripts.structure", root],
                                  capture_output=True, text=True)
        self.assertEqual((done.returncode, done.stderr), (int(bool(done.stdout)), ""))
        return done.stdout

    def with_handler(self, body, use):
        return self.breaches({"gc/up.c": source("base/low.h", function("handle", body),
                                                function("up_init", use))})

    def test_an_upward_include(self):
        self.assertIn("is not below base/", self.breaches({"base/a.c": source("gc/heap/heap.h")}))

    def test_a_folder_without_a_row(self):
        self.assertIn("gc/new/ is not in the layout", self.breaches({"gc/new/a.c": ""}))

    def test_a_cycle_of_includes(self):
        self.assertEqual(self.breaches({"gc/a.c": source("gc/b.h"), "gc/b.h": source("gc/a.h")}),
                         "cycle: gc/a -> gc/b -> gc/a\n")

    def test_a_cycle_behind_a_shared_header(self):
        files = {"gc/a.h": "void in_b(void);\n", "gc/b.c": source("gc/a.h", function("in_b")),
                 "gc/a.c": source("gc/a.h", function("in_a", "in_b();"))}
        self.assertEqual(self.breaches(files), "cycle: gc/a -> gc/b -> gc/a\n")

    def test_a_hook_is_a_cycle_only_if_it_calls_back(self):
        for use in "low_set(handle);", "static struct events events = {.ended = handle};":
            self.assertEqual(self.with_handler("", use), "")
            self.assertIn("low_run -> handle -> low_run", self.with_handler("low_run();", use))

    def test_a_callback_may_call_back(self):
        self.assertEqual(self.with_handler("low_run();", "low_with(handle, 0);"), "")

    def test_namesakes(self):
        self.assertEqual(self.breaches({"gc/low.c": ""}), "one name: base/low, gc/low\n")
        self.assertEqual(self.breaches({"base/x86_64/low.h": ""}), "")

    def test_the_heaps_tables(self):
        touching = source("gc/heap/heap.h", function("peek", "heap.units[0]++;"))
        self.assertIn("may touch heap.units", self.breaches({"gc/a.c": touching}))
        self.assertEqual(self.breaches({"gc/heap/a.c": touching}), "")
