"""Function, file and line, from each way of building and shipping a program."""

import ctypes.util
import functools
import http.server
import os
import re
import shutil
import threading
import unittest
from pathlib import Path

from support import GENC, LIBRARY, PROGRAMS, Case, functions, leaks_from, line_of, needs_root

INLINED = [("inner_helper", line_of("leaks.c", "inner"), True),
           ("outer_helper", line_of("leaks.c", "outer"), True),
           ("lose_inlined", line_of("leaks.c", "inlined"), False)]


def inlined_leak(report):
    return next(leak for leak in report["leaks"] if leak["bytes"] == 77)


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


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

    def without_debug_package(self):
        """An environment with a copy of the C library that no debug file belongs to."""
        libc = re.search(r"=> (\S*/libc\.so\S*)", self.call("ldd", PROGRAMS / "leaks").stdout)[1]
        build_id = bytes.fromhex(self.build_id(libc))
        Path("lib").mkdir()
        Path("lib/libc.so.6").write_bytes(Path(libc).read_bytes().replace(build_id, build_id[::-1]))
        return {"LD_LIBRARY_PATH": str(Path("lib").resolve())}

    def test_stacks_cut_at_any_depth_without_debug_packages(self):
        env = self.without_debug_package()
        self.call("strip", "-o", "stripped", PROGRAMS / "leaks")
        for depth in range(2, 9):
            report = self.leaks("./stripped", flags=["--depth", depth], env=env)
            self.assertEqual(report["lost_blocks"], 30)

    def test_rules_do_not_see_a_threads_start_without_debug_packages(self):
        Path("rules").write_text("leak:libc.so\n")
        report = self.leaks(PROGRAMS / "leaks", flags=["-s", "rules"],
                            env=self.without_debug_package())
        (leak,) = leaks_from(report, "lose_in_thread")
        self.assertIsNone(functions(leak)[-1])

    @unittest.skipUnless(ctypes.util.find_library("debuginfod"), "needs libdebuginfod")
    def test_a_debug_file_from_a_server(self):
        self.split("-Wl,--build-id")
        os.renames("symbols", f"served/buildid/{self.build_id('program')}/debuginfo")
        server = http.server.HTTPServer(
            ("127.0.0.1", 0), functools.partial(QuietHandler, directory=Path("served").resolve()))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        env = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}", "no_proxy": "*",
               "DEBUGINFOD_CACHE_PATH": str(self.scratch / "cache")}
        self.assertIsNone(functions(inlined_leak(self.leaks("./program")))[0])
        report = self.leaks("./program", env=env)
        self.assertEqual(functions(inlined_leak(report))[0], "inner_helper")

    def serve(self, *command):
        """Starts programs/server.c, and has it leak."""
        process = self.start(*command)
        print("work", file=process.stdin, flush=True)
        process.stdout.readline()
        return process

    def test_a_live_program_that_was_replaced(self):
        for flag in ("-Wl,--build-id", "-Wl,--build-id=none"):
            with self.subTest(flag):
                self.compile("program", "server.c", "-g", flag)
                process = self.serve(GENC, "run", "--stacks", "all", "./program")
                os.rename(self.compile("newer", "leaks.c", "-g", flag), "program")
                self.assertTrue(leaks_from(self.json("report", process.pid), "lose_buffer"))

    @needs_root
    def test_a_live_program_in_a_container(self):
        """It has its own pids, and its files and their debug files are in its own mounts."""
        self.compile("server", "server.c", "-g")
        Path("app").mkdir()
        script = f"""mount -t tmpfs none app && mount -t proc none /proc && cd app &&
            objcopy --only-keep-debug ../server symbols &&
            objcopy --strip-all --add-gnu-debuglink=symbols ../server server && rm ../server &&
            LD_PRELOAD='{LIBRARY}' GENC_STACKS=all exec ./server"""
        outer = self.serve("unshare", "--mount", "--pid", "--kill-child", "sh", "-c", script)
        pid = Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text().strip()
        self.genc("snapshot", "-o", "a.snap", pid)
        for operand in (pid, "a.snap"):
            self.assertTrue(leaks_from(self.json("report", operand), "lose_buffer"))

    def test_a_frame_that_ends_in_a_call(self):
        self.compile("program", "quitter.c", "-g", "-O1")
        self.leaks("./program", flags=["--snapshots", "kept"], status=0)
        (site,) = self.json("why", "kept", "quit_holding")["sites"]
        self.assertEqual(site["paths"][0]["root"]["frames"][0]["function"], "quit_holding")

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

    def test_text_has_short_cpp_names_and_marks_the_users_frame(self):
        text = self.genc("leaks", PROGRAMS / "tangle", status=23).stderr
        self.assertRegex(text, r"    #\d+ std::map<\.\.\.>::operator\[\]\(std::string&&\) .*\n"
                         rf"  > #\d+ lose_map\(\) \S*tangle.cc:{line_of('tangle.cc', 'map')}\n")
        self.assertNotRegex(text, "_Rb_tree|char_traits|__cxx11")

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
