"""GENC_MAX_HEAP and the cgroup's limit."""

import os
import re
import unittest
from pathlib import Path

from tests.collector.mutator import MB, cycles, parse, run


class Limits(unittest.TestCase):
    def test_malloc_fails_after_a_full_cycle_and_then_recovers(self):
        for size in 40, 5000, 500000:
            steps = f"exhaust:32:{size} release:32:{size} keep:16:1000"
            result = run(steps, max_heap="32M")
            self.assertGreater(int(result.stdout), 24 * MB)
            lines = parse(result.stderr)
            self.assertEqual({line.kind for line in lines if line.cause == "limit"}, {"full"})
            self.assertLess(len(lines), 30)

    def test_a_proven_leak_is_given_up_before_malloc_fails(self):
        self.assertGreater(int(run("leak:40 exhaust:32", max_heap="32M").stdout), 28 * MB)

    def test_a_single_loss_is_kept_though_malloc_fails(self):
        result = run("leak:7 exhaust:32", max_heap="32M")
        self.assertLess(int(result.stdout), 25 * MB)
        self.assertEqual(sum(line.reclaimed for line in parse(result.stderr)), 0)

    def test_a_request_above_the_limit_fails_at_once(self):
        result = run(f"exhaust:1:{64 * MB}", max_heap="32M")
        self.assertEqual((result.stdout, result.stderr), ("0\n", ""))

    def test_a_leak_runs_on_under_a_small_limit(self):
        steps = "keep:2 leak:100 leak:100:24 leak:100:3000000 leak:100:70000"
        for reclaim in "cautious", "eager":
            lines = cycles(steps, max_heap="16M", reclaim=reclaim)
            self.assertLessEqual(max(line.before for line in lines), 16 * MB)
            self.assertLess(len(lines), 400, "a cycle for each megabyte is thrashing")

    def test_a_leak_runs_on_in_a_heap_that_is_mostly_live(self):
        self.assertLess(len(cycles("keep:24 leak:100", max_heap="32M")), 200)

    def test_malloc_does_not_fail_because_other_threads_took_what_came_free(self):
        for size in 70000, 600000:
            lines = cycles(f"keep:20 leak-in-threads:200:{size}", max_heap="32M")
            self.assertGreater(sum(line.reclaimed for line in lines), 150 * MB)

    def test_a_thread_that_has_ended_keeps_no_more_than_its_last_block(self):
        lines = cycles("leak-in-threads:200:600000 leak:100", reclaim="eager", cycles="full")
        self.assertLess(lines[-1].after, 9 * 640 * 1024)

    def make_cgroup(self, limit_bytes):
        """A child of this process's memory cgroup, so that the limits above it still hold."""
        groups = dict(re.findall(r"^\d+:(.*?):/(.*)$", Path("/proc/self/cgroup").read_text(), re.M))
        controller, limit = "", "memory.max"
        if "memory" in groups:
            controller, limit = "memory", "memory.limit_in_bytes"
        group = Path("/sys/fs/cgroup", controller, groups[controller], f"genc-{os.getpid()}")
        try:
            group.mkdir()
            self.addCleanup(group.rmdir)
            with (group / limit).open("r+") as file:
                file.write(str(limit_bytes))
        except OSError as error:
            self.skipTest(f"cannot make a cgroup: {error}")
        return group

    def test_a_leak_runs_on_within_a_cgroup(self):
        group = self.make_cgroup(28 * MB)
        lines = cycles(
            "keep:4 leak:300", prepare=lambda: (group / "cgroup.procs").write_text(str(os.getpid()))
        )
        self.assertLess(max(line.before for line in lines), 28 * MB)
