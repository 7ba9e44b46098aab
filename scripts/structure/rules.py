"""The rules. Each yields a line for each breach."""
import re
from collections import defaultdict
from collections.abc import Iterator

from . import hooks
from .graph import cycles, paths_from
from .source import CPU_FOLDER, Program, module_of

HEAP_FOLDER = "gc/heap/"
HEAP_HEADER = "gc/heap/heap.h"


def folder_order(program: Program, tables: list[list[str]]) -> Iterator[str]:
    """A file includes from its own folder, or from one below it in a table."""
    def folder_of(path: str) -> str:
        return path.replace(CPU_FOLDER, "").rsplit("/", 1)[0] + "/"

    allowed = {(upper, lower) for table in tables
               for place, upper in enumerate(table) for lower in table[place:]}
    for path, source in program.sources.items():
        folder = folder_of(path)
        if (folder, folder) not in allowed:
            yield f"{path}: {folder} is not in the layout"
            continue
        for included in source.includes:
            if (folder, folder_of(included)) not in allowed:
                yield f"{path}: {included} is not below {folder} in the layout"


def module_cycles(program: Program) -> Iterator[str]:
    """No module depends on itself, by includes or by the functions that it names."""
    graph: dict[str, list[str]] = defaultdict(list)
    for path, source in program.sources.items():
        code = "\n".join(each.body for each in source.functions)
        used = source.includes + [each.path for each in program.functions_named(code, path)]
        graph[source.module] += sorted(set(map(module_of, used)) - {source.module})
    for cycle in cycles(graph):
        yield "cycle: " + " -> ".join(cycle)


def hook_cycles(program: Program) -> Iterator[str]:
    """No call through a hook leads back into the module that made it, or one that asked for it."""
    calls = {each: program.functions_named(each.body, each.path) for each in program.functions}
    found = [hook for hook in hooks.find(program, calls)
             if module_of(hook.caller.path) != module_of(hook.target.path)]
    for hook in found:
        calls[hook.caller].append(hook.target)
    for hook in found:
        askers = [hook.caller] + [each for each in calls if hook.caller in calls[each]]
        modules = {module_of(each.path) for each in askers} - {module_of(hook.target.path)}
        for reached, path in paths_from(calls, hook.target).items():
            if module_of(reached.path) in modules:
                steps = " -> ".join(each.name for each in [hook.caller, *path])
                yield f"cycle through the hook {hook.slot}, back into {reached.path}: {steps}"
                break


def unique_names(program: Program) -> Iterator[str]:
    """No two modules have one name."""
    namesakes = defaultdict(set)
    for source in program.sources.values():
        namesakes[source.module.rsplit("/", 1)[1]].add(source.module)
    for modules in namesakes.values():
        if len(modules) > 1:
            yield "one name: " + ", ".join(sorted(modules))


def private_heap(program: Program) -> Iterator[str]:
    """Only the heap's own files name the members of `heap`."""
    header = program.sources[HEAP_HEADER]
    definition = re.findall(r"^struct heap \{(.*?)^\};", header.code, re.M | re.S)[0]
    members = "|".join(re.findall(r"(\w+)(?:\[.*\])?[,;]", definition))
    for path, source in program.sources.items():
        if path.startswith(HEAP_FOLDER) or header not in program.visible[path]:
            continue
        used = sorted(set(re.findall(rf"(?<![\w.>])heap\.(?:{members})\b", source.code)))
        if used:
            yield f"{path}: only {HEAP_FOLDER} may touch {', '.join(used)}"
