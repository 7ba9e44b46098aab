"""Paths and cycles in a directed graph."""
from collections.abc import Hashable, Iterable, Mapping
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def paths_from(graph: Mapping[Node, Iterable[Node]], start: Node) -> dict[Node, list[Node]]:
    """A shortest path to each node that `start` reaches, itself included, nearest first."""
    paths = {start: [start]}
    queue = [start]
    for node in queue:
        for target in graph.get(node, ()):
            if target not in paths:
                paths[target] = paths[node] + [target]
                queue.append(target)
    return paths


def cycles(graph: Mapping[Node, Iterable[Node]]) -> list[list[Node]]:
    """Short cycles, each from a node back to it, that together pass every node that is in one."""
    paths = {node: paths_from(graph, node) for node in graph}
    shortest = []
    for node, targets in graph.items():
        ways = [paths[target][node] for target in targets if node in paths.get(target, ())]
        if ways:
            shortest.append([node] + min(ways, key=len))
    found: list[list[Node]] = []
    for cycle in sorted(shortest, key=len):
        if not any(cycle[0] in earlier for earlier in found):
            found.append(cycle)
    return found
