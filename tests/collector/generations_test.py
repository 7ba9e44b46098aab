"""The rules of the generations and of pacing, whatever their constants."""

import unittest

from tests.collector.mutator import BUILD, MB, cycles, require_tracker

SHAPES = BUILD / "tools/bench/bench_shapes"


def first_promotion(lines):
    """The number of the first cycle that promotes the blocks that the test keeps."""
    return next(line.cycle for line in lines if line.promoted > MB / 2)


class Generations(unittest.TestCase):
    def test_a_full_nursery_starts_a_minor_cycle(self):
        lines = cycles("leak:40", nursery="4M")
        self.assertGreaterEqual(len(lines), 9)
        for line in lines:
            self.assertEqual((line.cause, line.kind), ("growth", "minor"))
            self.assertAlmostEqual(line.eden, 4 * MB, delta=MB / 2)

    def test_survivors_are_promoted_at_the_tenure_age(self):
        for age in 1, 2, 7:
            lines = cycles("keep:1 leak:40", nursery="4M", survivor_ratio=1, tenure_age=age)
            self.assertEqual(first_promotion(lines), age)
            for line in lines:
                is_old = line.cycle >= age
                self.assertEqual((line.survivor >= MB, line.old >= MB), (not is_old, is_old))

    def test_the_threshold_drops_for_a_cycle_when_one_age_is_crowded(self):
        lines = cycles("keep:1 leak:40", nursery="4M", survivor_ratio=3, tenure_age=7)
        self.assertEqual(first_promotion(lines), 2)
        self.assertEqual([line.tenure_age for line in lines[:4]], [7, 2, 7, 7])

    def test_large_blocks_skip_the_survivor_ages(self):
        options = {"nursery": "4M", "survivor_ratio": 1, "tenure_age": 3}
        for size, large, cycle in (600000, "", 1), (600000, "1M", 3), (20000, "16K", 1):
            lines = cycles(f"keep:1:{size} leak:20", large=large, **options)
            self.assertEqual(first_promotion(lines), cycle)

    def test_large_blocks_that_die_young_need_no_full_cycle(self):
        lines = cycles("leak:100:1000000", nursery="8M", reclaim="eager")
        self.assertEqual({line.kind for line in lines}, {"minor"})
        self.assertLess(lines[-1].after, 24 * MB)

    def test_a_full_cycle_runs_when_the_old_space_cannot_take_a_promotion(self):
        lines = cycles(f"age:200:{4 * MB}", nursery="2M", tenure_age=1, reclaim="eager")
        kinds = [line.kind for line in lines]
        self.assertGreater(sum(line.promoted for line in lines), 150 * MB)
        self.assertGreater(kinds.count("minor"), len(kinds) / 2)
        self.assertLess(max(line.after for line in lines), 64 * MB)

    def test_no_cycle_runs_below_the_minimum_heap(self):
        lines = cycles("leak:250", min_heap="80M", reclaim="eager")
        self.assertGreaterEqual(len(lines), 2)
        self.assertGreaterEqual(min(line.before for line in lines), 79 * MB)

    def test_a_program_that_frees_never_collects(self):
        self.assertEqual(cycles("keep:2 churn:300 churn:300:1000000"), [])

    def test_cycles_back_off_while_nothing_leaks(self):
        growing = cycles("keep:400")
        for earlier, later in zip(growing, growing[1:]):
            self.assertGreater(later.before, 1.5 * earlier.before)
        self.assertLess(len(growing), len(cycles("leak:400")) / 2)

    def test_a_temporary_buffer_starts_no_cycle(self):
        def count(buffers):
            return len(cycles(f"temporaries_ms 40 100 {buffers}", program=SHAPES))

        self.assertEqual(count(50), count(0))

    def test_untouched_blocks_start_only_the_first_cycle(self):
        self.assertEqual(len(cycles("sparse 500 16 16384", program=SHAPES)), 1)

    def test_the_log_names_the_tracker(self):
        def trackers(step, tracker):
            lines = cycles(f"{step}:12", nursery="2M", tracker=tracker, verify=1)
            return {line.tracker for line in lines}

        self.assertEqual(trackers("leak", "none"), {"none (switched off)"})
        require_tracker(self)
        self.assertEqual(trackers("leak", "always"), {"userfaultfd"})
        self.assertEqual(
            trackers("leak-without-tracker", "always"), {"none (userfaultfd is not permitted)"}
        )

    def test_a_minor_cycle_skips_a_quiet_old_space(self):
        require_tracker(self)
        lines = cycles("keep:32 leak:200", nursery="4M")
        scanned = sorted(line.scanned for line in lines[-20:])
        self.assertLess(scanned[len(scanned) // 2], 8 * MB)

    def test_a_sliced_cycle_takes_several_steps(self):
        require_tracker(self)
        lines = cycles("keep:16 leak:150", cycles="sliced", verify=1)
        self.assertEqual({line.kind for line in lines}, {"sliced"})
        for line in lines:
            self.assertLess(line.pause_us, line.total_us)
        self.assertGreater(sum(line.reclaimed for line in lines), 0)

    def test_a_large_heap_is_sliced_unasked(self):
        require_tracker(self)
        lines = cycles("keep:600:1000", min_heap="400M")
        self.assertEqual(lines[0].kind, "sliced")
