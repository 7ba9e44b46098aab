"""Function, file and line, from each way of building and shipping a program."""

import os
import re
import shutil
import unittest
from pathlib import Path

from support import PROGRAMS, Case, functions, leaks_from, line_of

INLINED = [("inner_helper", line_of("leaks.c", "inner"), True),
           ("outer_helper", line_of("leaks.c", "outer"), True),
           ("lose_inlined", line_of("leaks.c", "inlined"), False)]


def inlined_leak(report):
    return next(leak for leak in report["leaks"] if leak["bytes"] == 77)


class Symbols(Case):
    def check_lines(self, program, *flags):
        stack = inlined_leak(self.leaks(program, flags=flags))["stack"]
        self.assertEqual([(f["function"], f["line"], f["inlined"]) for f in stack[:3]], INLINED)
        self.assertTrue(Path(stack[0]["file"]).samefile(Path(__file__).parent / "programs/leaks.c"))
        self.assertEqual(stack[3]["function"], "main")

    def build_id(self, program):
        return re.search(r"Build ID: (\w+)", self.call("readelf", "-n", program).stdout)[1]

    def split(self, *flags):
        """Leaves a stripped ./program and its compressed ./symbols."""
        self.compile("program", "leaks.c", "-g", *flags)
        self.call("objcopy", "--only-keep-debug", "--compress-debug-sections", "program", "symbols")
        self.call("strip", "program")

    def test_kinds_of_debug_information(self):
        for flags in (["-g"], ["-gdwarf-4", "-no-pie"], ["-g", "-gz"], ["-g", "-gsplit-dwarf"]):
            with self.subTest(flags):
                self.check_lines(self.compile("program", "leaks.c", *flags))

    @unittest.skipUnless(shutil.which("clang"), "needs clang")
    def test_clang_which_writes_no_address_index(self):
        self.check_lines(self.compile("program", "leaks.c", "-g", compiler="clang"))

    def test_symbols_without_debug_information(self):
        stack = inlined_leak(self.leaks(self.compile("program", "leaks.c")))["stack"]
        self.assertEqual((stack[0]["function"], stack[0]["file"]), ("lose_inlined", None))

    def test_stripped_code_gets_an_offset_that_addr2line_resolves(self):
        self.split("-Wl,--build-id")
        frame = inlined_leak(self.leaks("./program"))["stack"][0]
        self.assertIsNone(frame["function"])
        self.assertEqual(frame["module"], str(Path("program").resolve()))
        self.assertEqual(frame["build_id"], self.build_id("program"))
        place = self.call("addr2line", "-e", "symbols", frame["offset"]).stdout
        self.assertIn(f"leaks.c:{INLINED[0][1]}", place)
        text = self.genc("leaks", "./program", status=23).stderr
        self.assertIn(f"#0 program+{frame['offset']}\n", text)
        self.assertIn(f"/program (build id {frame['build_id']})", text)

    def test_rules_do_not_see_the_frames_below_a_stripped_main(self):
        self.call("strip", "-o", "stripped", PROGRAMS / "endings")
        Path("rules").write_text("leak:libc.so\n")
        self.assertEqual(self.leaks("./stripped", flags=["-s", "rules"])["lost_bytes"], 1000)

    def test_a_debug_file_by_link(self):
        for flag in ("-Wl,--build-id", "-Wl,--build-id=none"):
            with self.subTest(flag):
                self.split(flag)
                self.call("objcopy", "--add-gnu-debuglink=symbols", "program")
                self.check_lines("./program")

    def test_a_debug_file_by_build_id(self):
        self.split("-Wl,--build-id")
        build_id = self.build_id("program")
        os.renames("symbols", f"debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug")
        self.check_lines("./program", "--debug-dir", "debug")

    def test_a_rebuilt_program_lends_no_wrong_names(self):
        self.compile("program", "leaks.c", "-g", "-Wl,--build-id")
        self.leaks("./program", flags=["--snapshots", "kept"])
        os.renames("program", "old/program")
        self.compile("program", "endings.c", "-g", "-Wl,--build-id")
        self.assertIn("has been rebuilt", self.genc("report", "kept").stderr)
        self.assertIsNone(functions(inlined_leak(self.json("report", "kept")))[0])
        named = self.json("report", "--debug-dir", "old", "kept")
        self.assertEqual(functions(inlined_leak(named))[0], "inner_helper")

    def test_cpp_names(self):
        names = functions(self.leaks(PROGRAMS / "names")["leaks"][0])
        at = names.index("shop::Basket<long>::grow(int)")
        self.assertEqual(names[at + 1:at + 3], ["shop::Basket<long>::fill(int)", "main"])

    def test_unloaded_plugins_that_shared_an_address(self):
        plugins = [PROGRAMS / f"plugin_{name}.so" for name in ("first", "second", "first")]
        report = self.leaks(PROGRAMS / "endings", *plugins)
        for name, blocks in (("first", 2), ("second", 1)):
            (leak,) = leaks_from(report, f"lose_in_{name}")
            self.assertEqual(leak["blocks"], blocks)
            self.assertEqual(functions(leak)[1:3], ["plugin_run", "use_plugin"])

    def test_a_plugin_loaded_by_a_relative_path_before_a_chdir(self):
        shutil.copy(PROGRAMS / "plugin_first.so", "plugin.so")
        report = self.leaks(PROGRAMS / "endings", "./plugin.so", "chdir")
        module = leaks_from(report, "lose_in_first")[0]["stack"][0]["module"]
        self.assertTrue(os.path.isabs(module) and os.path.samefile(module, "plugin.so"), module)


if __name__ == "__main__":
    unittest.main()
