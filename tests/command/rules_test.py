"""Suppressions on real programs, beside the LeakSanitizer and the Valgrind whose files they are."""

import re
import shutil
import unittest
from pathlib import Path

from support import PROGRAMS, Case, leaks_from

TANGLE = PROGRAMS / "tangle"
LEAKS = PROGRAMS / "leaks"


def valgrind_rule(*lines, kind="Memcheck:Leak"):
    return "\n".join(["{", "   a name", f"   {kind}", *(f"   {line}" for line in lines), "}\n"])


class Rules(Case):
    def suppressed(self, program, rules):
        Path("rules").write_text(rules)
        return self.leaks(program, flags=["-s", "rules"], status=None)["suppressed_bytes"]

    def test_a_suppressed_block_is_a_root(self):
        for function, expected in (("first", 300), ("second", 300), ("shared", 400),
                                   ("left", 1200), ("right", 2000)):
            self.assertEqual(self.suppressed(TANGLE, f"leak:make_{function}"), expected, function)

    def test_operator_new_is_not_the_cpp_librarys(self):
        self.assertEqual(self.suppressed(TANGLE, "leak:libstdc++.so"), 301)

    def test_a_rule_may_name_the_allocating_function(self):
        Path("main.c").write_text("""#include <stdlib.h>
            void *volatile sink;
            __attribute__((noinline)) void *pass_on(size_t bytes) { return malloc(bytes); }
            int main(int count, char **_) {
                sink = malloc(1), sink = calloc(1, 20), sink = realloc(malloc(7), 300);
                sink = pass_on(4000 * count), sink = 0; }""")
        for flags in (["-no-pie"], ["-fno-plt"], ["-fcf-protection", "-Wl,-z,ibtplt"]):
            program = self.compile("program", Path("main.c").resolve(), "-O2", "-fno-builtin",
                                   *flags)
            for pattern, expected in (("malloc", 4001), ("^calloc$", 20), ("realloc", 300),
                                      ("memalign", 0)):
                self.assertEqual(self.suppressed(program, f"leak:{pattern}"), expected, flags)

    @unittest.skipUnless(shutil.which("clang++"), "needs clang")
    def test_the_results_are_leaksanitizers(self):
        flags = ["-g", "-O1", "-fno-omit-frame-pointer"]
        plain = self.compile("plain", "tangle.cc", *flags, compiler="clang++")
        peer = self.compile("peer", "tangle.cc", *flags, "-fsanitize=leak", compiler="clang++")
        self.leaks(plain, flags=["--snapshots", "kept"])
        for pattern in ("nothing", "libstdc++.so", "operator new", "make_first", "make_second",
                        "make_right", "lose_map", "^malloc$", "calloc"):
            Path("rules").write_text(f"leak:{pattern}\n")
            done = self.call(peer, env={"LSAN_OPTIONS": "suppressions=rules"}, status=23)
            report = self.json("report", "-s", "rules", "kept")
            self.assertIn(f"{report['lost_bytes']} byte(s) leaked in {report['lost_blocks']} alloc",
                          done.stderr, pattern)

    def test_valgrinds_rules(self):
        module = f"obj:{LEAKS.resolve()}"
        for expected, *lines in (
            (700, "fun:malloc", "fun:lose_direct"),
            (700, "match-leak-kinds: definite,possible", "fun:*alloc", "fun:lose_d?rect",
             "fun:main"),
            (700, "...", "fun:lose_direct", module),
            (0, "fun:malloc", "fun:main"),
            (0, "fun:lose_direct"),
            (0, "fun:malloc", "fun:direct"),
            (77, "fun:malloc", "fun:inner_helper", "...", "src:leaks.c", "fun:main"),
            (77, "fun:malloc", "fun:lose_inlined"),
            (480, "match-leak-kinds: definite", "...", "fun:lose_list"),
            (432, "match-leak-kinds: indirect", "...", "fun:lose_list"),
            (0, "match-leak-kinds: possible,reachable", "...", "fun:lose_list"),
        ):
            self.assertEqual(self.suppressed(LEAKS, valgrind_rule(*lines)), expected, lines)
        others = (valgrind_rule("write(buf)", "...", kind="Memcheck:Param") +
                  valgrind_rule("fun:*", kind="Helgrind:Race") + "leak:lose_direct\n")
        self.assertEqual(self.suppressed(LEAKS, others.replace("\n", " \r\n\r\n")), 700)

    def test_mistakes_in_valgrinds_rules_name_the_line(self):
        for text, message in (("{\nname\nMemcheck:Leak\nfun:a\n", "rules:4: expected the }"),
                              ("{\nMemcheck:Leak\nfun:a\n}\n", "rules:3: expected a rule's name"),
                              (valgrind_rule("malloc"), "rules:4: expected fun:"),
                              (valgrind_rule("match-leak-kinds: any"), "rules:4: expected defin"),
                              (valgrind_rule(), "rules:4: expected a frame")):
            Path("rules").write_text(text)
            self.assertIn(message, self.genc("leaks", "-s", "rules", "true", status=2).stderr)

    @unittest.skipUnless(shutil.which("valgrind"), "needs valgrind")
    def test_each_rule_that_valgrind_writes_matches(self):
        program = self.compile("program", "tangle.cc", "-gdwarf-4", compiler="c++")
        done = self.call("valgrind", "-q", "--leak-check=full", "--gen-suppressions=all", program)
        Path("rules").write_text("".join(re.findall(r"^\{\n.*?^\}\n", done.stderr, re.S | re.M)))
        report = self.leaks(program, flags=["-s", "rules"], status=0)
        self.assertGreater(len(report["suppressions"]), 5)

    def test_written_rules_cover_what_was_found(self):
        self.call("strip", "-o", "stripped", LEAKS)
        for program in (LEAKS, TANGLE, "./stripped"):
            self.genc("leaks", "-o", "found.supp", program, status=23)
            self.leaks(program, flags=["-s", "found.supp"], status=0)
        self.genc("leaks", "-o", "found.supp", LEAKS, status=23)
        self.assertIn("\nleak:^lose_direct$\n", Path("found.supp").read_text())

    def test_a_written_rule_for_main_or_a_wrapper_hides_no_other_leak(self):
        source = """#include <stdlib.h>
            void *volatile sink;
            void xmalloc(int bytes) { sink = malloc(bytes); sink = 0; }
            void later(void) { xmalloc(99); }
            int main(int count, char **_) { xmalloc(1); if (count > 1) later(); xmalloc(2); }"""
        Path("main.c").write_text(source)
        program = self.compile("program", Path("main.c").resolve(), "-g", "-O0")
        self.genc("leaks", "-o", "found.supp", program, status=23)
        self.leaks(program, flags=["-s", "found.supp"], status=0)
        report = self.leaks(program, "more", flags=["-s", "found.supp"])
        self.assertEqual([leak["bytes"] for leak in leaks_from(report, "later")], [99])

    def test_a_programs_own_rules_are_for_it_alone(self):
        Path("rules.c").write_text(
            'const char *__lsan_default_suppressions(void) { return "# ours\\nleak:^lose$\\n"; }')
        ruled = self.compile("ruled", "endings.c", "-g", "-rdynamic", "rules.c")
        self.leaks(ruled, status=0)
        report = self.leaks("sh", "-c", f"./ruled; '{PROGRAMS}/endings'; true")
        self.assertEqual((report["lost_bytes"], report["suppressed_bytes"]), (1000, 1000))


if __name__ == "__main__":
    unittest.main()
