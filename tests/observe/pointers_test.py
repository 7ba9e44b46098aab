"""Encoded pointers, and what leads to each lost block."""

import random

import snapshots
from subjects import SubjectTest

COUNT = 20


class Pointers(SubjectTest):
    program = "observe_pointers"

    def encodings(self, snapshot, function):
        found = {}
        for each in snapshot.encodings:
            site = snapshot.sites[each.site]
            if function in snapshot.stack(site.first, site.depth):
                direct, indirect = found.get(snapshot.text(each.name), (0, 0))
                found[snapshot.text(each.name)] = (direct + each.direct, indirect + each.indirect)
        return found

    def test_encoded_pointers_hold_their_blocks_and_no_others(self):
        for detail in ["all", "lost"]:
            snapshot, = self.run_scene("held", "return", GENC_SNAPSHOT_DETAIL=detail)
            for function, name in {
                "tagged": "tagged", "packed": "packed", "past_the_end": "past the end",
                "one_based": "1-based", "shifted": "shifted", "inverted": "inverted",
                "swapped": "swapped", "number": "double", "hex": "hex", "decimal": "decimal",
                "relative": "relative", "xor_key": "constant", "added_key": "constant",
                "xor_pattern": "constant",
            }.items():
                with self.subTest(function, detail=detail):
                    (found, counts), = self.encodings(snapshot, function).items()
                    self.assertIn(name, found)
                    self.assertEqual(counts, (COUNT, COUNT))
            for function, count in [("six_bytes", 2 * COUNT), ("tagged_list", COUNT),
                                    ("offset_list", COUNT), ("xor_list", COUNT),
                                    ("few_offsets", 3), ("empty_array", 0)]:
                self.assertEqual(snapshot.total("encoded", function), count, function)
            self.assertEqual([snapshot.lost("lose_beside"), snapshot.lost()], [20 * 2 * COUNT] * 2)

    def test_what_only_looks_like_a_pointer_hides_no_leak(self):
        snapshot, = self.run_scene("decoys", "return")
        for function in ["lose_printed", "lose_with_lengths", "lose_behind_ends",
                         "lose_named_by_lost", "lose_beside_offsets", "lose_with_bound_in_frame"]:
            with self.subTest(function):
                self.assertEqual(self.encodings(snapshot, function), {})
                self.assertEqual(snapshot.lost(function), COUNT)

    def test_site_sets_give_all_that_a_suppressed_block_reaches(self):
        for seed in range(25):
            chooser = random.Random(seed)
            count, density = chooser.randrange(2, 150), chooser.uniform(0.2, 0.8)
            graph = [(chooser.randrange(6), *[chooser.randrange(count) if chooser.random() < density
                                              else -1 for _ in "ab"]) for _ in range(count)]
            snapshot, = self.run_scene("graph", "return", *[str(n) for row in graph for n in row])
            reach = [self.reachable(graph, start) for start in range(count)]
            sources = {frozenset(reach[i]) for i in range(count)
                       if all(j in reach[i] for j in range(count) if i in reach[j])}
            self.assertEqual([snapshot.total("direct"), snapshot.lost()], [len(sources), count])
            self.assertEqual(sum(each.blocks for each in snapshot.losses), count - len(sources))
            for makers in [{0}, {1}, {2, 5}, {3, 4, 0}]:
                expected = set().union(*[reach[i] for i in range(count) if graph[i][0] in makers])
                self.assertEqual(self.suppressed_bytes(snapshot, makers),
                                 sum(32 + graph[i][0] for i in expected), (seed, makers))

    def reachable(self, graph, start):
        seen, pending = set(), [start]
        while pending:
            block = pending.pop()
            if block >= 0 and block not in seen:
                seen.add(block)
                pending += graph[block][1:]
        return seen

    def suppressed_bytes(self, snapshot, makers):
        names = {f"make_{maker}" for maker in makers}
        sites = {number for number, site in enumerate(snapshot.sites)
                 if names & set(snapshot.stack(site.first, site.depth))}
        sets = {snapshots.NONE: False}
        for number, each in enumerate(snapshot.site_sets):
            sets[number] = each.site in sites or sets[each.first] or sets[each.second]
        return sum(each.direct_bytes + each.indirect_bytes for each in
                   [*(snapshot.sites[number] for number in sites),
                    *(each for each in snapshot.reached
                      if sets[each.set] and each.site not in sites)])
