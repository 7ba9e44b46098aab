"""genc snapshot, diff, why and stat, on a running process."""

import json
import os
import re
import shutil
import signal
import subprocess
import time
import unittest
from pathlib import Path

from support import GENC, NOBODY, PROGRAMS, Case, functions, needs_root

SERVER = PROGRAMS / "server"
AS_NOBODY = {"user": NOBODY, "group": NOBODY, "extra_groups": []}


class Live(Case):
    def serve(self, *flags):
        return self.start(GENC, "run", "--stacks", "all", *flags, SERVER)

    def work(self, server, rounds=1):
        for _ in range(rounds):
            server.stdin.write("work\n")
            server.stdin.flush()
            self.assertEqual(server.stdout.readline(), "work\n")

    def finish(self, server):
        self.work(server)
        self.assertEqual(server.communicate()[0], "")
        self.assertEqual(server.returncode, 0)


class Snapshots(Live):
    def test_a_snapshot_is_rendered_after_the_process_has_gone(self):
        server = self.serve()
        self.work(server, 2)
        name = self.genc("snapshot", server.pid).stdout.strip()
        self.assertEqual(self.json("report", server.pid)["lost_blocks"], 200)
        self.finish(server)
        self.assertEqual(os.stat(name).st_mode & 0o777, 0o600)
        report = self.json("report", name)
        self.assertEqual((report["lost_bytes"], report["lost_blocks"]), (60000, 200))
        self.assertEqual(functions(report["leaks"][0])[:3], ["lose_buffer", "serve", "main"])

    def test_the_pid_of_genc_leaks_stands_for_its_program(self):
        server = self.start(GENC, "leaks", "--error-exitcode=0", "-o", "/dev/null", SERVER,
                            stderr=subprocess.DEVNULL)
        self.work(server)
        self.assertEqual(self.json("report", server.pid)["lost_blocks"], 100)
        self.finish(server)

    def test_diff_ranks_lost_and_reachable_growth(self):
        server = self.serve()
        self.work(server)
        self.genc("snapshot", "-o", "before", server.pid)
        self.work(server, 3)
        self.genc("snapshot", "-o", "after", server.pid)
        sites = self.json("diff", "before", "after")["sites"]
        self.assertEqual([(functions(s)[0], s["lost_bytes"], s["reachable_bytes"]) for s in sites],
                         [("make_value", 0, 300000), ("lose_buffer", 90000, 0),
                          ("cache_insert", 0, 4800)])
        self.assertEqual(self.json("diff", "before", server.pid)["sites"], sites)

    def test_why_names_the_global_and_the_frame(self):
        server = self.serve()
        self.work(server, 2)
        (site,) = self.json("why", server.pid, "make_value")["sites"]
        path = site["paths"][0]
        self.assertEqual((path["root"]["kind"], path["root"]["symbol"]), ("global", "cache"))
        self.assertEqual([functions(step)[0] for step in path["steps"]],
                         ["cache_insert", "make_value"])
        self.assertEqual(path["steps"][0]["retained_bytes"], 200 * 1016)
        by_id = self.genc("why", server.pid, site["site"]).stdout
        self.assertIn("Kept by the global cache+8 in server", by_id)
        self.assertRegex(self.genc("why", server.pid, "make_scratch").stdout,
                         rf"the stack of thread {server.pid}.*, in the frame of serve .*server\.c")
        self.assertIn("no site", self.genc("why", server.pid, "lose_buffer", status=1).stderr)

    def test_periodic_snapshots_survive_sigkill(self):
        server = self.serve("--snapshots", "kept", "--every", "1")
        self.wait_until(lambda: self.work(server) or len(list(Path("kept").glob("*.snap"))) >= 2)
        server.kill()
        server.wait()
        self.assertGreater(self.json("report", "kept")["lost_blocks"], 0)
        self.assertEqual(functions(self.json("diff", "kept")["sites"][0])[0], "make_value")

    def test_killing_the_command_midway_harms_nothing(self):
        server = self.serve()
        self.work(server, 100)
        for delay_ms in range(12):
            with subprocess.Popen([GENC, "snapshot", "-o", "cut", str(server.pid)]) as command:
                time.sleep(delay_ms / 1000)
                command.kill()
            self.work(server)
            if Path("cut").exists():
                self.genc("report", "cut")
        self.assertEqual(self.json("report", server.pid)["lost_blocks"], 11200)
        self.finish(server)

    def test_a_process_without_genc_is_not_signalled(self):
        server = self.start(SERVER)
        for subcommand in ("snapshot", "stat"):
            done = self.genc(subcommand, server.pid, status=1)
            self.assertIn("not running under genc", done.stderr)
        self.finish(server)
        self.assertIn("no running process", self.genc("snapshot", server.pid, status=1).stderr)

    def test_a_stopped_process_times_out_with_the_reason(self):
        server = self.serve()
        server.send_signal(signal.SIGSTOP)
        os.waitpid(server.pid, os.WUNTRACED)
        done = self.genc("snapshot", "--timeout", "0.1", server.pid, status=1)
        self.assertIn("it is stopped", done.stderr)
        server.send_signal(signal.SIGCONT)
        self.finish(server)

    def test_a_process_that_records_no_stacks_says_how_to_get_them(self):
        server = self.start(GENC, "run", SERVER)
        self.work(server)
        self.assertIn("stacks=all", self.genc("snapshot", "-o", "plain", server.pid).stderr)
        self.assertEqual(self.json("report", "plain")["lost_blocks"], 100)

    @needs_root
    def test_only_the_owner_and_root_may_ask(self):
        genc = self.install("bin")
        shutil.copy(SERVER, "server")
        roots, nobodys = self.serve(), self.start(genc, "run", "./server", **AS_NOBODY)
        done = self.call(genc, "report", roots.pid, status=1, **AS_NOBODY)
        self.assertIn("only its own user", done.stderr)
        self.call(genc, "report", nobodys.pid, **AS_NOBODY)
        self.genc("report", nobodys.pid)


class Stat(Live):
    def test_counters_follow_the_collector(self):
        server = self.start(GENC, "run", SERVER, env={"GENC_COLLECT_EVERY": "1M"})
        self.work(server, 40)
        sample = self.json("stat", server.pid)
        self.assertEqual(sample["pid"], server.pid)
        self.assertGreaterEqual(sample["minor_cycles_total"] + sample["full_cycles_total"], 2)
        self.assertGreater(sample["pause_max_seconds"], 0)
        self.assertGreater(sample["lost_bytes"], 0)
        self.assertGreater(sample["used_bytes"], 4000 * 1000)
        table = self.genc("stat", "--interval", "0.01", "--count", "3", server.pid).stdout
        heading, *rows = table.splitlines()
        self.assertRegex(heading, "EDEN +SURVIVOR +OLD +LOST")
        self.assertEqual([len(row) for row in rows], [len(heading)] * 3)

    def test_bad_frees_are_counted_without_stacks(self):
        for steps, count in (([], 0), (["bad-frees"], 2)):
            process = self.start(GENC, "run", PROGRAMS / "endings", *steps, "pause")
            self.assertEqual(self.json("stat", process.pid)["bad_frees_total"], count)

    def test_repeating_ends_with_the_process(self):
        server = self.serve()
        arguments = [GENC, "stat", "--format", "json", "--interval", "0.01", str(server.pid)]
        with subprocess.Popen(arguments, stdout=subprocess.PIPE) as command:
            self.assertEqual(json.loads(command.stdout.readline())["pid"], server.pid)
            self.finish(server)
            command.stdout.read()
        self.assertEqual(command.returncode, 0)

    def test_prometheus_labels_stay_text(self):
        name = './a"}\\\nb'
        shutil.copy(SERVER, name)
        server = self.start(GENC, "run", name)
        lines = self.genc("stat", "--format", "prometheus", server.pid).stdout.splitlines()
        labels = re.escape(f'{{pid="{server.pid}",program="./a\\"}}\\\\\\\\x0ab"}}')
        self.assertEqual(len(lines), 3 * 21)
        for _, kind, sample in zip(lines[::3], lines[1::3], lines[2::3]):
            metric = re.fullmatch(r"# TYPE (genc_\w+) (counter|gauge)", kind)[1]
            self.assertRegex(sample, rf"^{metric}{labels} [\d.]+$")


if __name__ == "__main__":
    unittest.main()
