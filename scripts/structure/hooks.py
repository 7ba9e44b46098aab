"""Hooks: functions that another module stores, to call them later. A callback is not one: it
comes with an argument, and the function that it is passed to leads to its call."""
import re
from collections.abc import Iterator
from dataclasses import dataclass

from .graph import paths_from
from .source import Function, Program, Source, names_in

STATIC_VALUE = re.compile(r"(?:^(?:const )?|\bstatic (?:const )?)struct (\w+) [\w\[\]]+ =\s*"
                          r"(\{.*?\});", re.M | re.S)
STORE = re.compile(r"(?:\b(?:GENC_STORE|__atomic_store_n)\(&?|^ +(?=\S+ = ))"
                   r"(\w+)((?:\[[^\]]*\]|\.\w+)*)(?: =|,)\s*&?(\w+)[,;)]", re.M)

Calls = dict[Function, list[Function]]


@dataclass(frozen=True)
class Hook:
    """`caller` calls `target` through the pointer `slot`."""

    slot: str
    caller: Function
    target: Function


def _users(program: Program, owner: Source, slot: str, is_member: bool) -> list[Function]:
    """The functions that call, or load, a pointer that `owner` declares."""
    before = r"(?:\.|->)" if is_member else r"(?<![\w.>])"
    use = re.compile(rf"{before}{slot}(\[[^\]]*\])?\(|"
                     rf"(= |LOAD\(|load_n\(&)[\w.>-]*?{before}{slot}(\[[^\]]*\])?[,;)]")
    return [each for each in program.functions
            if use.search(each.body) and owner in program.visible[each.path]]


def _owner(program: Program, path: str, declaration: str) -> Source | None:
    return next((source for source in program.visible[path]
                 if re.search(declaration, source.outside)), None)


def _in_static_structs(program: Program) -> Iterator[Hook]:
    for source in program.sources.values():
        for tag, value in STATIC_VALUE.findall(source.code):
            owner = _owner(program, source.path, rf"struct {tag} \{{")
            for slot, name in re.findall(r"\.(\w+) =\s*(\w+)", value):
                for target in program.functions_named(name, source.path):
                    for caller in _users(program, owner, slot, True) if owner else []:
                        yield Hook(slot, caller, target)


def _passed_to(program: Program, calls: Calls, setter: Function) -> Iterator[Function]:
    for registrar in program.functions:
        if setter in calls[registrar]:
            for arguments in re.findall(rf"\b{setter.name}\(([^;]*)", registrar.body):
                uncalled = re.sub(r"\w+\(", "(", arguments)
                yield from program.functions_named(uncalled, registrar.path)


def _in_variables(program: Program, calls: Calls) -> Iterator[Hook]:
    for setter in program.functions:
        for variable, rest, value in STORE.findall(setter.body):
            if value not in names_in(setter.parameters):
                targets = program.functions_named(value, setter.path)
            else:
                targets = list(_passed_to(program, calls, setter))
            owner = _owner(program, setter.path, rf"\b{variable}(\[.*\])?(\)\(.*| =.*)?;")
            if not targets or not owner:
                continue
            slot = re.findall(r"(?:^|\.)(\w+)", variable + rest)[-1]
            callers = _users(program, owner, slot, slot != variable)
            is_callback = (value in names_in(setter.parameters) and "void *" in setter.parameters
                           and not paths_from(calls, setter).keys().isdisjoint(callers))
            for caller in [] if is_callback else callers:
                yield from (Hook(slot, caller, target) for target in targets)


def find(program: Program, calls: Calls) -> list[Hook]:
    """Every call through a hook, given the direct `calls` of each function."""
    hooks = [*_in_static_structs(program), *_in_variables(program, calls)]
    return [hook for hook in dict.fromkeys(hooks) if hook.target.parameters]
