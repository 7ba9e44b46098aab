"""A master and its workers: --tree, genc set, genc collect and what genc stat explains."""

import json
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

from support import GENC, NOBODY, PROGRAMS, Case, leaks_from, needs_root

WORKERS = PROGRAMS / "workers"
AS_NOBODY = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
MIB = 2**20


class Service(Case):
    def serve(self, *flags, orders=("start", "start", "work"), drops_root=False):
        master = self.start(GENC, "run", *flags, WORKERS, *["drop"] * drops_root)
        self.tell(master, *orders)
        return master

    def tell(self, master, *orders):
        for order in orders:
            master.stdin.write(f"{order}\n")
            master.stdin.flush()
            self.assertEqual(master.stdout.readline(), f"{order}\n")

    def samples(self, master):
        lines = self.genc("stat", "--tree", "-f", "json", master.pid).stdout.splitlines()
        return [json.loads(line) for line in lines]

    def lost_under(self, report, function):
        return sum(leak["blocks"] for leak in leaks_from(report, function))


class Tree(Service):
    def test_without_it_the_children_are_mentioned(self):
        master = self.serve()
        for command in ["stat", "report", "snapshot"]:
            self.assertIn("--tree covers all 3", self.genc(command, master.pid).stderr)
        self.tell(master, "stop", "stop")
        self.assertEqual(self.genc("stat", master.pid).stderr, "")

    def test_a_report_covers_the_workers_and_names_the_caller_without_stacks(self):
        report = self.json("report", "--tree", self.serve().pid)
        self.assertEqual([len(report["processes"]), report["complete"]], [3, True])
        self.assertAlmostEqual(self.lost_under(report, "lose_in_request"), 2000, delta=4)

    def test_snapshots_add_up_across_a_reload(self):
        master = self.serve("--stacks", "all")
        self.genc("snapshot", "--tree", "-o", "snaps.d", master.pid)
        self.tell(master, "start", "stop", "work")
        self.genc("snapshot", "--tree", "-o", "snaps.d", master.pid)
        report = self.json("report", "snaps.d")
        self.assertEqual([len(report["processes"]), report["lost_blocks"]], [4, 4000])

    def test_stat_follows_a_reload(self):
        master = self.serve()
        before = {sample["pid"] for sample in self.samples(master)}
        command = [GENC, "stat", "--tree", "-f", "json", "-i", "0.02", str(master.pid)]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as stat:
            stat.stdout.readline()
            self.tell(master, "start", "stop")
            fresh = next(sample for sample in map(json.loads, stat.stdout)
                         if sample["pid"] not in before)
            master.communicate()
            stat.stdout.read()
        self.assertEqual([fresh["parent_pid"], stat.returncode], [master.pid, 0])

    def test_a_child_without_genc_makes_the_report_incomplete(self):
        shell = self.start(GENC, "run", "sh", "-c", "env -i sh -c 'echo ready; read line'; true")
        report = self.json("report", "--tree", shell.pid)
        self.assertFalse(report["complete"])
        self.assertEqual(report["processes"][1]["failure"], "it is not running under genc")

    @needs_root
    def test_workers_that_give_up_root_leave_their_snapshots(self):
        Path("private").mkdir(mode=0o700)
        self.serve("--snapshots", "private/snaps", drops_root=True).communicate()
        report = self.json("report", "private/snaps")
        self.assertEqual([report["lost_blocks"], report["complete"]], [2000, True])
        self.scratch.chmod(0o700)
        report = self.leaks(WORKERS, "drop", input="start\nwork\n")
        self.assertEqual([report["lost_blocks"], report["complete"]], [1000, True])
        self.assertEqual(list(self.scratch.iterdir()), [])


class Stat(Service):
    def test_a_loss_shows_before_any_cycle_is_due(self):
        master = self.serve(orders=["start", "work"])
        _, worker = self.samples(master)
        self.assertGreater(worker["lost_bytes"], 3.8 * MIB)
        self.assertLess(worker["cycle_age_seconds"], worker["uptime_seconds"])
        self.assertEqual(sum(each["bytes"] for each in worker["kept"]), worker["lost_bytes"])
        self.assertIsNone(worker["cannot_reclaim"])
        self.assertGreater(worker["heap_bytes"], worker["lost_bytes"] + worker["table_bytes"])
        self.assertRegex(self.genc("stat", worker["pid"]).stdout,
                         r"keeps 3\.\d MiB: it is lost, but")

    def test_it_says_why_nothing_is_reclaimed(self):
        master = self.serve("--reclaim", "never", orders=[])
        self.assertIn("can reclaim nothing: GENC_RECLAIM is never",
                      self.genc("stat", master.pid).stdout)
        self.assertRegex(self.genc("stat", "-f", "prometheus", master.pid).stdout,
                         r'genc_cannot_reclaim\{.*reason="GENC_RECLAIM is never"\} 1')

    def test_metrics_follow_the_umask_and_go_with_the_process(self):
        master, metrics = self.serve(), Path("genc.prom")
        for umask, mode in [(0o022, 0o644), (0o027, 0o640)]:
            self.genc("stat", "--tree", "-o", metrics, master.pid, umask=umask)
            self.assertEqual(metrics.stat().st_mode & 0o777, mode)
        text = metrics.read_text()
        self.assertEqual([text.count("TYPE genc_heap_bytes"), text.count("\ngenc_heap_bytes{")],
                         [1, 3])
        for end, status in [(lambda stat: stat.terminate(), -signal.SIGTERM),
                            (lambda stat: master.communicate(), 0)]:
            metrics.unlink(missing_ok=True)
            with subprocess.Popen([GENC, "stat", "--tree", "-i", "600", "-o", metrics,
                                   str(master.pid)]) as stat:
                self.wait_until(metrics.exists)
                end(stat)
            self.assertEqual([stat.returncode, metrics.exists()], [status, False])
        for content, stays in [(text, False), ("someone else's\n", True)]:
            metrics.write_text(content)
            self.genc("stat", "-o", metrics, master.pid, status=1)
            self.assertEqual(metrics.exists(), stays)


class Steering(Service):
    def test_a_leak_is_bounded_without_a_restart(self):
        master = self.serve("--reclaim", "never", orders=["start", "work", "work", "work"])
        self.assertIn("never", self.genc("collect", "--tree", master.pid).stdout)
        _, before = self.samples(master)
        self.genc("set", "--tree", master.pid, "reclaim=eager")
        self.genc("collect", "--tree", master.pid)
        _, after = self.samples(master)
        self.assertEqual(before["reclaimed_bytes_total"], 0)
        self.assertGreater(after["reclaimed_bytes_total"], 11 * MIB)
        self.assertLess(after["heap_bytes"], before["heap_bytes"] - 9 * MIB)
        report = self.json("report", "--tree", master.pid)
        self.assertAlmostEqual(self.lost_under(report, "lose_in_request"), 3000, delta=4)

    def test_stacks_are_turned_on_and_off(self):
        master = self.serve(orders=["start", "work"])
        for stacks, with_stack in [("all", 1000), ("none", 0), ("all", 1000), ("sampled", 5000)]:
            self.genc("set", "--tree", master.pid, f"GENC_STACKS={stacks}")
            self.tell(master, "work")
            report = self.json("report", "--tree", master.pid)
            self.assertAlmostEqual(self.lost_under(report, "be_worker"), with_stack, delta=4)
        self.assertAlmostEqual(report["lost_blocks"], 5000, delta=4)

    def test_threads_that_allocate_meanwhile_notice_nothing(self):
        subject = PROGRAMS / "../observe/observe_subject"
        busy = subprocess.Popen([GENC, "run", subject, "busy", "churn"], stdout=subprocess.PIPE)
        self.addCleanup(busy.communicate)
        self.addCleanup(busy.kill)
        busy.stdout.readline()
        for stacks in ["all", "sampled", "none", "all"]:
            self.genc("set", busy.pid, f"stacks={stacks}")
            self.genc("collect", busy.pid)
            self.assertLessEqual(self.json("report", busy.pid)["lost_blocks"], 10)
        self.assertIsNone(busy.poll())

    def test_a_request_may_interrupt_malloc_anywhere(self):
        stamper = self.start(GENC, "run", "--reclaim", "eager", PROGRAMS / "stamper")
        for _ in range(60):
            self.genc("collect", stamper.pid)
        self.assertIsNone(stamper.poll())

    def test_snapshots_are_turned_on_with_a_path_from_here(self):
        master = self.start(GENC, "run", WORKERS, cwd="/")
        self.genc("set", master.pid, "snapshot-dir=later")
        self.tell(master, "start", "work")
        master.communicate()
        self.assertAlmostEqual(self.json("report", "later")["lost_blocks"], 1000, delta=4)

    def test_mistakes_are_named_and_change_nothing(self):
        master = self.serve("--stacks", "all", orders=[])
        for setting, status, message in [
            ("reclaim", 2, "expected NAME=VALUE"), ("colour=red", 2, "no option GENC_COLOUR"),
            ("reclaim=soon", 2, "takes cautious|eager|never, not 'soon'"),
            ("max_heap=1", 2, "a size from"), ("stacks=none", 1, "from its start"),
            ("profile=1", 1, "must start with the program"),
        ]:
            more = ["reclaim=never"] if status == 2 else []
            done = self.genc("set", master.pid, *more, setting, status=status)
            self.assertIn(message, done.stderr)
        self.assertIsNone(self.json("stat", master.pid)["cannot_reclaim"])

    @needs_root
    def test_only_the_owner_and_root_may_steer(self):
        genc = self.install("bin")
        shutil.copy(WORKERS, "workers")
        roots, nobodys = self.serve(orders=[]), self.start(genc, "run", "./workers", **AS_NOBODY)
        for command, *rest in [["set", "reclaim=never"], ["collect"]]:
            done = self.call(genc, command, roots.pid, *rest, status=1, **AS_NOBODY)
            self.assertIn("only its own user", done.stderr)
            self.call(genc, command, nobodys.pid, *rest, **AS_NOBODY)
        self.assertIsNone(self.json("stat", roots.pid)["cannot_reclaim"])
        self.assertIn("never", self.json("stat", nobodys.pid)["cannot_reclaim"])


if __name__ == "__main__":
    unittest.main()
