"""genc run, and the command line in general."""

import json
import os
import re
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

from support import GENC, NOBODY, PROGRAMS, SOURCE, Case, leaks_from, needs_root

SUBCOMMANDS = ["run", "leaks", "profile", "snapshot", "report", "diff", "why", "stat", "set",
               "collect"]
LAUNCHERS = [["run"], ["run", "--report"], ["leaks", "--error-exitcode", "0", "-o", "/dev/null"]]


class CommandLine(Case):
    def test_every_subcommand_has_help_and_every_option_is_documented(self):
        overview = self.genc("--help").stdout
        reference = (SOURCE / "docs/command.md").read_text()
        manual = (SOURCE / "docs/man/genc.1").read_text().replace("Fl -", "--")
        for name in SUBCOMMANDS:
            self.assertIn(f"\n  {name} ", overview)
            text = self.genc(name, "--help").stdout
            self.assertIn(f"Usage: genc {name}", text)
            self.assertIn("Example", text)
            self.assertEqual(self.genc("help", name).stdout, text)
            for word in text.replace("=", " ").split():
                if word.startswith("--") and word[2:].replace("-", "").isalpha():
                    if word not in ("--help", "--usage", "--port"):
                        self.assertIn(word, reference)
                        self.assertIn(word, manual)

    def test_mistakes_are_named(self):
        for arguments, message in [
            (["frobnicate"], "no command 'frobnicate'"),
            (["leaks"], "expected [--] COMMAND"),
            (["leaks", "--format", "xml", "true"], "pprof|sarif|suppressions, not 'xml'"),
            (["leaks", "--error-exitcode", "256", "true"], "from 0 to 255"),
            (["run", "--reclaim", "soon", "true"], "cautious|eager|never"),
            (["run", "--every", "5", "true"], "--every needs --snapshots"),
            (["diff", "--format", "html", "a", "b"], "takes text|json,"),
            (["diff", "a", "b", "c"], "unexpected 'c'"),
            (["stat", "--interval", "nan", "1"], "number of seconds"),
            (["snapshot", "0"], "not a process id"),
            (["snapshot", "--", "-1"], "not a process id"),
        ]:
            with self.subTest(arguments):
                self.assertIn(message, self.genc(*arguments, status=2).stderr)

    def test_every_bad_value_is_a_usage_error_before_anything_runs(self):
        Path("file").write_text("not a rule")
        deep = Path(*["x" * 200] * 6)
        deep.mkdir(parents=True)
        missing = ("missing/name", "missing/name: No such file")
        unwritable = [missing, (".", "Is a directory"), ("file/name", "Not a directory"),
                      ("x" * 300, "name too long")]
        seconds = [(value, "number of seconds") for value in ("1x", "-1", "inf", "1,5")]

        def numbers(accepted, *values):
            return [(value, accepted) for value in ("1x", "-1", "1.5", "9" * 30, *values)]

        mistakes = {
            "output": [*unwritable, ("/dev/fd/99", "Bad file"), ("/dev/fd/1x", "Bad file")],
            "log": [*unwritable, (" ", "stderr|PATH"), (f"{deep}/log", "under 1024 bytes")],
            "snapshots": [missing, ("file", "Not a directory"), (deep, "name too long")],
            "suppressions": [missing, (".", "Is a directory"), ("file", "file:1: expected")],
            "baseline": [missing, (".", "Is a directory"), ("file", "written with --format json")],
            "only": [], "skip": [],
            "debug-dir": [("missing", "a folder"), ("file", "a folder")],
            "format": [("xml", "takes text|json")],
            "reclaim": [("soon", "cautious|eager|never")],
            "stacks": [("some", "none|sampled|all")],
            "by": [("age", "all|lost|reachable")],
            "max-heap": numbers("a size from 1024K to 1024G", "512", "2000G"),
            "depth": numbers("from 1 to 256", "0", "257"),
            "every": numbers("from 1 to 1000000,", "0", "1000001"),
            "error-exitcode": numbers("from 0 to 255", "256"),
            "limit": numbers("from 0 to"),
            "count": numbers("from 1 to", "0"),
            "linger": seconds, "interval": seconds, "timeout": seconds,
        }
        tried = set()
        for name in SUBCOMMANDS:
            operands = ["echo", "ran"] if name in SUBCOMMANDS[:3] else [str(os.getpid())]
            for flag in re.findall(r"--([a-z-]+)=", self.genc(name, "--help").stdout):
                tried.add(flag)
                for value, message in [("", f"--{flag} takes"), *mistakes[flag]]:
                    with self.subTest(command=name, flag=flag, value=value):
                        done = self.genc(name, f"--{flag}={value}", *operands, status=2)
                        self.assertIn(message, done.stderr)
                        self.assertEqual(done.stdout, "")
        self.assertEqual(tried, set(mistakes))

    def test_good_values_reach_the_program_and_its_children(self):
        done = self.genc("run", "--max-heap", "64m", "--log", "log.%p", "--depth", "256",
                         "printenv", "GENC_MAX_HEAP", "GENC_LOG", "GENC_STACK_DEPTH")
        self.assertEqual(done.stdout.splitlines(), ["64m", f"{Path.cwd()}/log.%p", "256"])
        self.assertEqual(done.stderr, "")


class Transparency(Case):
    def test_streams_arguments_and_status_pass_through(self):
        script = 'cat; echo "$1" >&2; grep -q libgenc /proc/$$/maps && exit 7'
        for launcher in LAUNCHERS:
            with self.subTest(launcher):
                done = self.genc(*launcher, "sh", "-c", script, "-", "--help", input="in", status=7)
                self.assertEqual(done.stdout, "in")
                self.assertTrue(done.stderr.startswith("--help\n"), done.stderr)

    def test_the_program_inherits_only_what_the_caller_had(self):
        def prepare():
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
            os.close(2)

        probes = [["grep", "-E", "Sig(Blk|Ign)", "/proc/self/status"],
                  ["find", "/proc/self/fd/", "-name", "[0-9]", "-printf", "%f\n"]]
        for probe in probes:
            expected = self.call(*probe, preexec_fn=prepare).stdout
            for launcher in LAUNCHERS:
                with self.subTest(launcher=launcher, probe=probe):
                    done = self.genc(*launcher, *probe, preexec_fn=prepare)
                    self.assertEqual(done.stdout, expected)

    def test_signals_reach_the_program(self):
        script = "trap 'exit 9' USR1; echo ready; read line"
        for launcher in LAUNCHERS:
            with self.subTest(launcher):
                options = {"stderr": subprocess.DEVNULL}
                handled = self.start(GENC, *launcher, "sh", "-c", script, **options)
                handled.send_signal(signal.SIGUSR1)
                self.wait_until(lambda: handled.send_signal(signal.SIGUSR1) or handled.poll())
                self.assertEqual(handled.wait(), 9)
                fatal = self.start(GENC, *launcher, "sh", "-c", script, **options)
                fatal.terminate()
                self.assertEqual(fatal.wait(), -signal.SIGTERM)

    def test_a_program_that_cannot_run(self):
        Path("data").touch()
        for launcher in LAUNCHERS:
            done = self.genc(*launcher, "./missing", status=127)
            self.assertEqual(done.stderr, "genc: cannot run ./missing: No such file or directory\n")
            self.genc(*launcher, "./data", status=126)
        self.assertEqual(list(self.scratch.iterdir()), [])

    def test_other_preloads_stay(self):
        done = self.genc("run", "printenv", "LD_PRELOAD", env={"LD_PRELOAD": "libm.so.6"})
        self.assertRegex(done.stdout, r"^/.*/libgenc\.so\.\d+:libm\.so\.6\n$")

    def test_the_library_is_found_through_a_link_and_past_a_space(self):
        os.symlink(self.install("my tools"), "link")
        done = self.call("./link", "run", "cat", "/proc/self/maps")
        self.assertIn("/my tools/libgenc.so", done.stdout)
        self.assertEqual(done.stderr, "")

    def test_a_missing_library_is_named(self):
        shutil.copy(GENC, "genc")
        done = self.call("./genc", "run", "true", status=125)
        self.assertIn("cannot find libgenc.so", done.stderr)


class Obstacles(Case):
    def test_static_programs_and_their_scripts(self):
        static = self.compile("static", "leaks.c", "-static")
        Path("script").write_text(f"#!{static} 0\n")
        Path("script").chmod(0o755)
        path = {"PATH": f"/nowhere:{self.folder}"}
        for command in (["./static", "0"], ["static", "0"], ["./script"]):
            done = self.genc("run", *command, env=path)
            self.assertIn("static is statically linked", done.stderr)
        self.assertIn("was not checked", self.genc("leaks", "./static", status=125).stderr)

    def test_a_program_with_its_own_malloc(self):
        own = self.compile("own", "leaks.c", "-rdynamic", "-Wl,--defsym=malloc=main")
        self.assertIn("defines its own malloc", self.genc("run", own, status=None).stderr)

    @needs_root
    def test_setuid_programs(self):
        shutil.copy(shutil.which("id"), "id")
        os.chown("id", NOBODY, NOBODY)
        os.chmod("id", 0o4755)
        done = self.genc("run", "./id", "-u")
        self.assertEqual("is setuid" in done.stderr, done.stdout == f"{NOBODY}\n")


class Reclaimed(Case):
    def test_the_report_estimates_what_was_reclaimed_and_from_where(self):
        self.genc("run", "-o", "report.json", "--reclaim", "eager", PROGRAMS / "churn")
        report = json.loads(Path("report.json").read_text())
        self.assertTrue(report["estimated"])
        self.assertGreater(report["reclaimed_bytes"], report["lost_bytes"] / 2)
        for function, mib in (("lose_most", 256), ("lose_some", 64)):
            size = sum(leak["bytes"] for leak in leaks_from(report, function))
            self.assertTrue(mib / 2 < size / 2**20 < mib * 2, (function, size))

    def test_without_a_request_it_is_silent(self):
        self.assertEqual(self.genc("run", PROGRAMS / "leaks").stderr, "")


if __name__ == "__main__":
    unittest.main()
