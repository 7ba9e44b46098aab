"""Amounts that must be right: over time, at the peak, with samples and after resizing."""

from subjects import SubjectTest

MIB = 2**20
PHASE_NS = 60 * 10**6


class Amounts(SubjectTest):
    program = "observe_amounts"

    def test_the_timeline_shows_what_happened(self):
        snapshot, = self.run_scene("curve", "return")
        steps = list(zip(snapshot.samples, snapshot.samples[1:]))

        def time_spent(condition):
            return sum(after.elapsed_ns - step.elapsed_ns for step, after in steps
                       if condition(step.used / MIB, step.lost / MIB))

        # Each phase lasts at least as long as its sleep, less the time that one sample may merge.
        for phase in [lambda used, lost: 1 <= used < 2 and lost == 1,
                      lambda used, lost: 50 <= used < 52 and lost == 1,
                      lambda used, lost: 3 <= used < 4 and lost == 3]:
            self.assertGreater(time_spent(phase), PHASE_NS * 0.8)
        self.assertGreater(time_spent(lambda used, lost: used < 2), PHASE_NS * 1.6)
        self.assertEqual({each.lost for each in snapshot.samples} - {0}, {MIB, 3 * MIB})
        self.assertTrue(all(each.lost <= each.used <= each.peak for each in snapshot.samples))

    def test_a_profile_has_the_peak_the_totals_and_the_temporary_blocks(self):
        snapshot, = self.run_scene("curve", "return", GENC_PROFILE=1)
        self.assertTrue(snapshot.process.is_profiled)
        self.assertGreater(snapshot.counters.peak_ns, PHASE_NS * 0.8)
        fields = ["peak_bytes", "peak", "allocated", "temporary"]
        for function, expected in {
            "lose_early": [MIB, 1, 1, 0],
            "spike": [20000 * 1000 + 30 * MIB, 20001, 20002, 2],
            "use_briefly": [0, 0, 100000, 100000],
            "lose_late": [0, 0, 1, 0],
        }.items():
            self.assertEqual([snapshot.total(each, function) for each in fields], expected)

    def test_samples_leave_the_totals_whole(self):
        for detail in ["all", "lost"]:
            master, worker = self.run_scene("worker", "return", GENC_STACKS="sampled",
                                            GENC_SNAPSHOT_DETAIL=detail)
            # Without all stacks, nothing erases the last few addresses from frames and free slots.
            self.assertAlmostEqual(master.lost(), 3000, delta=4)
            self.assertAlmostEqual(worker.lost(), 2048, delta=4)
            self.assertAlmostEqual(worker.total("direct_bytes", "lose_in_worker") / MIB, 23,
                                   delta=0.1)
            self.assertEqual(worker.lost("lose_in_master"), 0)

    def test_without_stacks_each_leak_names_its_caller(self):
        master, _ = self.run_scene("worker", "return", GENC_STACKS="none")
        self.assertAlmostEqual(master.lost("make"), 3000, delta=4)
        self.assertEqual(master.lost("make"), master.lost())

    def test_no_resize_loses_data(self):
        for settings in [{}, {"GENC_PROFILE": 1}, {"GENC_STACKS": "sampled"}]:
            snapshot, = self.run_scene("resizes", "return", **settings)
            self.assertEqual(snapshot.lost(), 0)

    def test_the_calls_of_leaksanitizer(self):
        *_, last = found = self.run_scene("sanitizer", "return")
        self.assertEqual([len(found), last.total("direct_bytes")], [3, MIB + 40])
        self.assertEqual(last.text(last.process.suppressions), "leak:lose_early\n")
        self.assertEqual(self.run_scene("sanitizer", "return", GENC_SNAPSHOT_DIR=None), [])
