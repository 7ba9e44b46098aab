"""What a project's CI needs: its own processes, baselines, SARIF, and no false all-clear."""

import gzip
import json
import os
import re
import shutil
import unittest
from pathlib import Path

from snapshots import Snapshot
from support import PROGRAMS, Case, functions, leaks_from, line_of

ENDINGS = PROGRAMS / "endings"
LEAKS = PROGRAMS / "leaks"
FORMATS = ["text", "json", "html", "pprof", "sarif", "suppressions"]

PROJECT = """
#include <stdlib.h>
#include <string.h>
void *volatile sink;
static void scrub(void) { volatile char area[8192]; for (int i = 0; i < 8192; i++) area[i] = 0; }
__attribute__((noinline)) void parse(const char *text)
{
    sink = strdup(text);
    /* more */
    sink = 0;
}
int main(int count, char **arguments)
{
    for (int i = 1; i < count; i++)
        parse(arguments[i]);
    scrub();
}
"""


def programs(leak):
    return sorted(Path(process["executable"]).name for process in leak["processes"])


class Formats(Case):
    def render(self, *operands):
        """{format: the report as text}. A page's own script is left out."""
        reports = {}
        for name in FORMATS:
            content = self.genc("report", "-f", name, *operands, text=False).stdout
            content = gzip.decompress(content) if name == "pprof" else content
            reports[name] = content.decode(errors="replace").split("<script>")[0]
        return reports

    def check_never_clean(self, folder, words):
        for name, report in self.render(folder).items():
            self.assertNotIn("no leaks found", report.lower(), name)
            self.assertRegex(report, words, name)

    def test_a_clean_run_says_so(self):
        self.leaks(LEAKS, "0", flags=["--snapshots", "kept"], status=0)
        for name, report in self.render("kept").items():
            self.assertRegex(report, "No leaks found|SUMMARY: lost 0 bytes in 0 blocks\n", name)

    def test_a_bad_free_fails_the_run(self):
        Path("rules").write_text("leak:lose\n")
        flags = ["-s", "rules", "--snapshots", "kept"]
        self.assertEqual(self.leaks(ENDINGS, "bad-frees", flags=flags)["lost_bytes"], 0)
        self.genc("report", "-s", "rules", "--error-exitcode=9", "kept", status=9)
        for name, report in self.render("-s", "rules", "kept").items():
            self.assertIn("2 bad frees", report, name)

    def test_a_signal_is_shown(self):
        flags = ["--snapshots", "kept", "sh", "-c", "sh -c 'kill $$'; true"]
        self.assertIn("died of SIGTERM", self.genc("leaks", *flags).stderr)
        self.check_never_clean("kept", "died of SIGTERM")

    def test_a_crash_and_an_unchecked_child_are_shown(self):
        for name, script, words in (("crash", "sh -c 'kill -SEGV $$'", "died of SIGSEGV"),
                                    ("kill", "sh -c 'kill -KILL $$'", "was not checked"),
                                    ("env", "env -i /bin/true", "was not checked")):
            self.genc("leaks", "--snapshots", name, "sh", "-c", f"ulimit -c 0; {script}; true",
                      status=None)
            self.check_never_clean(name, words)

    def test_a_failed_check_is_shown(self):
        self.check_never_clean(Snapshot(failure=b"no stop").save("a"), "was not checked: no stop")

    def test_a_loss_of_precision_is_shown(self):
        snapshot = Snapshot(version=3, imprecision=b"dead stack counts")
        self.check_never_clean(snapshot.save("a"), "more leaks: dead stack counts")

    def test_one_truncated_snapshot_costs_only_its_own_process(self):
        self.leaks(ENDINGS, "fork", flags=["--snapshots", "kept"])
        files = sorted(Path("kept").glob("*.snap"), key=lambda file: file.name.split("-")[2])
        os.truncate(files[1], 500)
        for operands in (["kept"], files):
            report = self.json("report", *operands)
            self.assertEqual((report["lost_bytes"], report["complete"]), (1000, False))
        self.assertIn("truncated", self.genc("why", "kept").stderr)
        files[0].unlink()
        self.check_never_clean("kept", "truncated: 500 of")
        self.genc("report", "--error-exitcode=23", "kept", status=125)

    def test_encoded_pointers_are_listed_apart(self):
        snapshot = Snapshot(version=3)
        site = snapshot.site([snapshot.frame(1)], encoded=(640, 10))
        for name in (b"shifted", b"as hex", b"shifted"):
            snapshot.add("encodings", site, snapshot.text(name), 64, 1, 0, 0)
        report = self.json("report", "--error-exitcode=23", snapshot.save("a"))
        self.assertEqual((report["leaks"], report["lost_bytes"]), ([], 0))
        self.assertEqual([(held["encoding"], held["bytes"]) for held in report["encoded"]],
                         [("shifted, as hex", 640)])
        (grown,) = self.json("diff", Snapshot().save("b"), "a")["sites"]
        self.assertEqual(grown["encoded_bytes"], 640)
        for name, report in self.render("a").items():
            self.assertIn("shifted, as hex", report, name)

    def test_a_tagged_pointer_does_not_fail_the_run(self):
        Path("tag.c").write_text(PROJECT.replace(
            "sink = 0;", "sink = (void *)((unsigned long)sink | 0xabUL << 56);"))
        done = self.genc("leaks", self.compile("tag", Path("tag.c").resolve(), "-g"), "one")
        self.assertRegex(done.stderr, r"Held by an encoded pointer \(.*tag.*\): 4 bytes in 1 block")

    def test_every_leak_names_its_processes(self):
        shutil.copy(ENDINGS, "twin")
        report = self.leaks("sh", "-c", f"'{ENDINGS}'; ./twin; true", flags=["--snapshots", "kept"])
        (leak,) = leaks_from(report, "lose")
        self.assertEqual(programs(leak), ["endings", "twin"])
        self.assertEqual([process["bytes"] for process in leak["processes"]], [1000, 1000])
        names = r"endings \(pid {}\), twin \(pid {}\)".format(
            *(process["pid"] for process in leak["processes"]))
        reports = self.render("kept")
        for name in ("text", "sarif", "suppressions"):
            self.assertRegex(reports[name], names, name)

    def test_reachable_blocks_on_request(self):
        self.assertNotIn("reachable", self.leaks(LEAKS, "0", status=0))
        report = self.leaks(LEAKS, "0", flags=["--show-reachable"], status=0)
        self.assertEqual(sum(kept["bytes"] for kept in report["reachable"]),
                         report["reachable_bytes"])
        self.assertRegex(self.genc("leaks", "--show-reachable", LEAKS, "0").stderr,
                         r"Still reachable: .*\n    #0 keep")

    def test_a_suffix_of_no_format_is_refused_before_the_program_runs(self):
        for name in ("x.xml", "x.prom", "x.csv"):
            done = self.genc("leaks", "-o", name, "echo", "ran", status=2)
            self.assertIn("--format text|json", done.stderr)
            self.assertEqual(done.stdout, "")
        self.genc("diff", "-o", "x.html", "a", "b", status=2)
        for flags in (["-o", "x"], ["-o", "x.1234"], ["-o", "x.xml", "-f", "text"]):
            self.genc("leaks", *flags, "true")

    def test_sarif_points_into_the_repository(self):
        Path(".git").mkdir()
        Path("my src").mkdir()
        for name in ("endings.c", "subject.h"):
            shutil.copy(Path(__file__).parent / "programs" / name, "my src")
        program = self.compile("my src/program", Path("my src/endings.c").resolve(), "-g")
        self.genc("leaks", "-o", "x.sarif", program, "bad-frees", cwd="my src", status=23)
        log = json.loads(Path("my src/x.sarif").read_text())
        (run,) = log["runs"]
        self.assertEqual(log["version"], "2.1.0")
        self.assertTrue(run["invocations"][0]["executionSuccessful"])
        self.assertEqual([result["ruleId"] for result in run["results"]],
                         ["bad-free", "bad-free", "direct-leak"])
        for result in run["results"]:
            self.assertEqual(run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"],
                             result["ruleId"])
        self.assertEqual(run["results"][0]["locations"][0]["physicalLocation"], {
            "artifactLocation": {"uri": "my%20src/endings.c", "uriBaseId": "SRCROOT"},
            "region": {"startLine": line_of("endings.c", "double")}})


class Selection(Case):
    def setUp(self):
        super().setUp()
        Path("tests").mkdir()
        shutil.copy(ENDINGS, "tests/hash_test")
        shutil.copy(LEAKS, "tests/clean_test")

    def test_only_and_skip(self):
        script = f"cd tests; ./hash_test; '{LEAKS}'; true"
        self.leaks("sh", "-c", script, flags=["--snapshots", "kept"])
        for flags, expected in ((["--only", "hash_test"], {"hash_test"}),
                                (["--only", "*_test"], {"hash_test"}),
                                (["--only", "./tests/"], {"hash_test"}),
                                (["--only", "*/tests/h*", "--only", "leaks"],
                                 {"hash_test", "leaks"}),
                                (["--skip", "sh"], {"hash_test", "leaks"}),
                                (["--skip", f"{self.folder}/*"], {"leaks"}),
                                (["--only", "*", "--skip", "leaks"], {"hash_test"})):
            report = self.json("report", *flags, "kept")
            self.assertEqual({name for leak in report["leaks"] for name in programs(leak)},
                             expected, flags)
            self.assertTrue(report["complete"])

    def test_names_and_folders_that_are_links(self):
        os.symlink("hash_test", "tests/alias")
        os.symlink("tests", "linked")
        for pattern in ("alias", "hash_test", "linked/", "linked/*_test", "tests/alias"):
            self.genc("leaks", "--only", pattern, "tests/alias", status=23)

    def test_a_pattern_that_chooses_nothing_is_no_all_clear(self):
        done = self.genc("leaks", "--only", "typo", "tests/hash_test", status=125)
        self.assertIn("no process matches --only", done.stderr)

    def test_only_skip_excuses_a_program_that_ran_without_genc(self):
        script = "tests/clean_test 0; env -i /bin/sh -c tests/hash_test; true"
        self.genc("leaks", "--only", "tests/", "sh", "-c", script, status=125)
        self.genc("leaks", "--skip", "sh", "sh", "-c", script)

    def test_make_check_is_about_the_projects_programs(self):
        Path("tests/script").write_text("#!/usr/bin/sort -r\n")
        Path("tests/script").chmod(0o755)
        Path("Makefile").write_text("check:\n\texpr 1 + 1\n\ttests/script\n\ttests/clean_test 0\n"
                                    "planted: check\n\ttests/hash_test\n")
        self.assertEqual(self.genc("leaks", "--", "make", "check").stderr, "")
        self.assertTrue(self.leaks("make", "check", flags=["--only", "*"])["leaks"])
        report = self.leaks("make", "planted")
        self.assertEqual([programs(leak) for leak in report["leaks"]], [["hash_test"]])
        self.assertGreater(report["left_out_bytes"], 0)


class Baseline(Case):
    def build(self, source, *flags):
        Path("project.c").write_text(source)
        self.compile("program", Path("project.c").resolve(), "-fno-builtin", *flags)

    def record(self, *flags):
        self.build(PROJECT, *flags)
        self.genc("leaks", "-o", "known.json", "./program", "one", status=23)

    def check(self, *arguments, status=0):
        return self.leaks("./program", *arguments, flags=["--baseline", "known.json"],
                          status=status)

    def test_it_survives_moved_lines_other_flags_and_other_sizes(self):
        self.record("-g")
        self.build("/* A comment. */\n\n" + PROJECT.replace("    sink = strdup", "\n\tsink=strdup"),
                   "-g", "-O0")
        report = self.check("a longer text")
        self.assertEqual((report["verdict"], report["known_bytes"]), ("No new leaks found", 14))
        done = self.genc("leaks", "--baseline", "known.json", "./program", "x")
        self.assertEqual(done.stderr, "")
        os.rename("report.json", "known.json")
        self.check("one")

    def test_it_survives_an_edit_of_the_line_itself(self):
        self.record("-g")
        self.build(PROJECT.replace("text", "words"), "-g")
        self.check("two")

    def test_it_survives_a_rebuild_without_debug_information_or_symbols(self):
        for flags in ([], ["-s"]):
            self.record(*flags)
            self.build("int added(int x) { return x * 77; }\n" + PROJECT, *flags)
            self.check("two")

    def test_a_second_leak_in_the_same_function_is_new(self):
        for flags in (["-g"], [], ["-s"]):
            self.record(*flags)
            self.build(PROJECT.replace("/* more */", "sink = malloc(4);"), *flags)
            self.assertEqual(self.check("one", status=23)["lost_blocks"], 1)
        self.record("-g")
        self.build(PROJECT.replace("    sink = strdup", "sink = malloc(4);\nsink = strdup"), "-g")
        self.assertEqual(functions(self.check("one", status=23)["leaks"][0])[0], "parse")

    def test_a_second_leak_on_the_same_line_is_not_taken_for_growth(self):
        self.record("-g")
        self.build(PROJECT.replace("sink = strdup(text);", "sink = strdup(text);" * 2), "-g")
        self.check("one", status=23)

    def test_a_fixed_leak_leaves_no_room_for_another(self):
        self.record("-g")
        self.build(PROJECT.replace("strdup(text)", "malloc(999)"), "-g")
        done = self.genc("leaks", "--baseline", "known.json", "./program", "one", status=23)
        self.assertIn("in the baseline, but not seen: 1 leak", done.stderr)

    def test_a_known_leak_that_grows_is_listed(self):
        self.record("-g")
        done = self.genc("leaks", "--baseline", "known.json", "./program", "one", "two")
        self.assertRegex(done.stderr, "Known leak of 8 bytes in 2 blocks.* grown from 1 block")

    def test_the_file_as_it_may_be_saved(self):
        self.record("-g")
        good = Path("known.json").read_text()
        for content in ("\ufeff" + good.replace("\n", "\r\n"),
                        json.dumps(json.loads(good), indent=2, sort_keys=True),
                        re.sub(r'"code_hash": "\w+", ', "", good)):
            Path("known.json").write_text(content)
            self.check("one")
        for content, message in (("", "--format json"), (good[:200], r"known.json:\d+: "),
                                 ('{"sites": []}', "no list of leaks"),
                                 ('{"leaks": [3]}', "item 1"),
                                 ('{"leaks": [], "omitted_leaks": 2}', "--limit")):
            Path("known.json").write_text(content)
            done = self.genc("leaks", "--baseline", "known.json", "true", status=2)
            self.assertRegex(done.stderr, message)


if __name__ == "__main__":
    unittest.main()
