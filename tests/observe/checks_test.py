"""What a process finds when it checks itself."""

import shutil
import signal
import stat

import snapshots
from subjects import LIBRARY, PROGRAMS, SubjectTest

PLUGINS = [PROGRAMS / f"libobserve_plugin_{size}.so" for size in [256, 512]]


class Reachability(SubjectTest):
    def test_direct_and_indirect_losses_in_requested_sizes(self):
        for settings in [{}, {"GENC_FREE": "defer"},
                         {"GENC_COLLECT_EVERY": "1K", "GENC_RECLAIM": "never"}]:
            snapshot, = self.run_scene("shapes", "return", **settings)
            for function, expected in {
                "lose_one": [100, 1, 0, 0],
                "lose_list": [16, 1, 144, 9],
                "lose_ring": [16, 1, 32, 2],
                "lose_ring_behind_entry": [16, 1, 80, 5],
                "lose_each_kind": [21 + 1000 + 512 + 10 + len("shapes\0") + (8 << 20), 8, 0, 0],
                "lose_behind_reuse": [7, 7, 0, 0],
                "keep_past_the_end": [0, 0, 0, 0],
            }.items():
                with self.subTest(function, **settings):
                    fields = ["direct_bytes", "direct", "indirect_bytes", "indirect"]
                    self.assertEqual([snapshot.total(each, function) for each in fields], expected)
            self.assertEqual(sum(loss.blocks for loss in snapshot.losses), 16)
            self.assertEqual(snapshot.total("encoded_bytes"), 24)

    def test_a_clean_program_loses_nothing(self):
        for ending, status in [("return", 7), ("exit", 7), ("raise", -signal.SIGTERM)]:
            snapshot, = self.run_scene("clean", ending, status=status)
            self.assertEqual(snapshot.lost(), 0)
            self.assertEqual(snapshot.total("live_bytes", "fill_payloads"), 100000)

    def test_holders_lead_to_named_roots(self):
        snapshot, = self.run_scene("clean", "return")

        def holder_under(function):
            sites = [number for number, site in enumerate(snapshot.sites)
                     if function in snapshot.stack(site.first, site.depth)]
            return max((each for each in snapshot.holders if each.site in sites),
                       key=lambda each: each.held_bytes)

        payloads = holder_under("fill_payloads")
        nodes = snapshot.holders[payloads.parent]
        root = snapshot.roots[nodes.root]
        self.assertEqual((payloads.held, nodes.retained_bytes), (100, 101600))
        self.assertEqual(snapshot.symbol(root.module, root.address), "cache")
        root = snapshot.roots[holder_under("keep_in_frame").root]
        self.assertEqual(snapshot.function(root.frame), "keep_in_frame")
        root = snapshot.roots[holder_under("keep_in_tls").root]
        self.assertEqual((snapshots.ROOT_KINDS[root.kind], root.tid), ("tls", snapshot.process.pid))

    def test_stacks_of_ended_threads_keep_nothing(self):
        snapshot, = self.run_scene("threads", "return")
        self.assertEqual([snapshot.lost("lose_in_frame"), snapshot.lost("lose_in_tls"),
                          snapshot.lost()], [40, 2, 42])
        self.assertEqual(snapshot.total("allocated", "lose_in_frame"), 40)

    def test_a_thread_that_is_given_up_keeps_neither_argument_nor_result(self):
        snapshot, = self.run_scene("thread_values", "return")
        self.assertEqual([snapshot.lost("trade"), snapshot.lost()], [2, 4])

    def test_what_a_system_call_does_not_preserve_keeps_nothing(self):
        snapshot, = self.run_scene("scratch", "return", status=-signal.SIGTERM)
        self.assertEqual(snapshot.lost(), 1)

    def test_the_api_checks_and_ignores(self):
        *asked, last = self.run_scene("api", "return")
        self.assertEqual([each.process.cause for each in asked], [snapshots.API] * 2)
        self.assertEqual([last.lost("lose_one"), last.lost()], [10, 10])
        self.assertEqual(self.run_scene("api", "return", GENC_SNAPSHOT_DIR=None), [])


class Stacks(SubjectTest):
    def test_a_stack_runs_from_the_caller_to_the_entry_point(self):
        snapshot, = self.run_scene("lose_one", "return")
        stack, = [snapshot.stack(site.first, site.depth) for site in snapshot.sites if site.direct]
        self.assertEqual(stack[:3] + stack[-1:], ["make", "lose_one", "main", "_start"])

    def test_plugins_that_share_addresses_stay_apart(self):
        for plugin in PLUGINS:
            shutil.copy(plugin, self.scratch)
        snapshot, = self.run_scene("plugins", "return", *[f"./{each.name}" for each in PLUGINS])
        for size in [256, 512]:
            self.assertEqual(snapshot.total("direct_bytes", f"lose_{size}"), 3 * size)
        self.assertEqual([snapshot.lost("plugins"), snapshot.lost()], [6, 6])

    def test_a_plugin_is_not_taken_for_an_unloaded_one_without_stacks(self):
        found = self.run_scene("checked_plugins", "return", *PLUGINS, GENC_STACKS="none")
        for snapshot, plugin, other in zip(found, PLUGINS, reversed(PLUGINS)):
            paths = [snapshot.text(module.path) for module in snapshot.modules]
            self.assertIn(str(plugin), paths)
            self.assertNotIn(str(other), paths)

    def test_an_exec_with_bad_pointers_fails_as_usual(self):
        self.assertTrue(self.run_scene("clean", "exec_badly"))

    def test_allocations_before_the_constructor_are_recorded(self):
        snapshot, = self.run_scene("nothing", "return", LOSE_EARLY=1,
                                   LD_PRELOAD=f"{LIBRARY} {PLUGINS[0]}")
        self.assertEqual(snapshot.total("direct_bytes", "lose_256"), 256)

    def test_bad_frees(self):
        snapshot, = self.run_scene("bad_frees", "return")
        found = {snapshots.BAD_FREE_KINDS[each.kind]: (
            each.calls, snapshot.stack(each.first, each.depth)[0],
            snapshot.stack(each.allocation_first, each.allocation_depth)[:1])
            for each in snapshot.bad_frees}
        self.assertEqual(found, {"interior": (3, "free_badly", ["make"]),
                                 "double": (1, "free_badly", ["make"]),
                                 "foreign": (1, "free_badly", [])})

    def test_reclaimed_blocks_still_count(self):
        snapshot, = self.run_scene("flood", "return", GENC_RECLAIM="eager")
        self.assertGreater(snapshot.total("reclaimed"), 2000000)
        self.assertEqual([snapshot.lost("lose_often"), snapshot.lost()], [3000000, 4000000])
        self.assertLessEqual(len(snapshot.samples), 512)

    def test_samples_blame_the_leak_and_not_its_neighbour(self):
        snapshot, = self.run_scene("flood", "return", GENC_RECLAIM="eager", GENC_STACKS="sampled")
        reclaimed = snapshot.counters.reclaimed // 48
        self.assertGreater(reclaimed, 2000000)
        for function, share in [("lose_often", 0.75), ("lose_seldom", 0.25), ("use_briefly", 0)]:
            self.assertAlmostEqual(snapshot.total("reclaimed", function) / reclaimed, share,
                                   delta=0.05)


class Endings(SubjectTest):
    def test_every_way_out_checks(self):
        for ending, status, cause in [
            ("return", 7, snapshots.EXIT), ("exit", 7, snapshots.EXIT),
            ("_exit", 7, snapshots.EXIT), ("quick_exit", 7, snapshots.EXIT),
            ("hide", 7, snapshots.EXIT), ("exec", 7, snapshots.EXEC),
            ("raise", -signal.SIGTERM, snapshots.SIGNAL),
        ]:
            with self.subTest(ending):
                snapshot = self.run_scene("lose_one", ending, status=status)[0]
                self.assertEqual([snapshot.process.cause, snapshot.lost()], [cause, 1])

    def test_the_check_comes_after_destructors(self):
        snapshot, = self.run_scene("late", "return")
        self.assertEqual(snapshot.total("direct_bytes"), 10)

    def test_dispositions_look_untouched(self):
        snapshot, = self.run_scene("dispositions", "raise", status=-signal.SIGTERM)
        self.assertEqual([snapshot.process.signal, snapshot.lost()], [signal.SIGTERM, 1])

    def test_a_child_reports_only_its_own(self):
        parent, child = self.run_scene("family", "return")
        self.assertEqual([parent.lost("lose_one"), parent.lost()], [1, 1])
        self.assertEqual([child.lost("lose_list"), child.lost()], [10, 10])
        self.assertEqual(child.process.parent, parent.process.pid)

    def test_the_parent_that_daemon_ends_is_checked(self):
        parent, child = self.run_scene("daemonise", "return", status=0)
        self.assertEqual([parent.process.cause, parent.lost(), child.lost()],
                         [child.process.cause, 1, 10])

    def test_files_are_private(self):
        self.finish(self.start("lose_one", "return"))
        files = list(self.directory.iterdir())
        self.assertEqual([stat.S_IMODE(path.stat().st_mode) for path in [self.directory, *files]],
                         [0o700, 0o600, 0o600])

    def test_a_directory_that_cannot_be_written_is_named(self):
        errors = self.finish(self.start("lose_one", "return", GENC_SNAPSHOT_DIR="/dev/null/x"))
        self.assertEqual(errors, "genc: cannot write a snapshot in /dev/null/x: Not a directory\n")

    def report(self, scene, ending):
        return self.finish(self.start(scene, ending, GENC_LEAKS="stderr", GENC_SNAPSHOT_DIR=None,
                                      LD_PRELOAD=shutil.copy(LIBRARY, self.scratch)))

    def test_the_command_beside_the_library_gets_the_snapshot_and_the_first_stderr(self):
        command = self.scratch / "genc"
        command.write_text('#!/bin/sh\necho "$* [$LD_PRELOAD$GENC_LEAKS]"; cat >"$0.input"\n')
        command.chmod(0o700)
        self.assertEqual(self.report("lose_one", "hide"), "report --at-exit stderr []\n")
        self.assertEqual(snapshots.Snapshot((self.scratch / "genc.input").read_bytes()).lost(), 1)
        self.assertEqual(self.report("clean", "return"), "")

    def test_without_the_command_the_totals_are_still_told(self):
        self.assertIn("lost 100 bytes in 1 blocks", self.report("lose_one", "return"))
