"""What a C file includes, defines and mentions. Relies on the layout that clang-format gives."""
import re
from dataclasses import dataclass
from pathlib import Path

COMMENT_OR_TEXT = re.compile(r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""", re.S)
INCLUDE = re.compile(r'^#include "(.*/.*)"', re.M)
ATTRIBUTE = re.compile(r"__attribute__\(\((?:[^()]|\([^()]*\))*\)\)")
FUNCTION = re.compile(r"^( ?[A-Za-z_][^;{}=#]*?)\b([a-z_]\w*)(\([^;{}#]*\))\n\{\n(.*?)^\}$",
                      re.M | re.S)
MACRO = re.compile(r"^#define (\w+)((?:.*\\\n)*.*)", re.M)
NAME = re.compile(r"(?<![\w.])(?<!->)(?<!struct )(?<!enum )[A-Za-z_]\w*")
CPU_FOLDER = "x86_64/"


@dataclass(frozen=True)
class Function:
    """A function, or a macro, whose `parameters` is then empty."""

    name: str
    path: str
    parameters: str
    body: str


def module_of(path: str) -> str:
    """x.c, x.h and their namesakes for the CPU are the module x."""
    return path.replace(CPU_FOLDER, "").rsplit(".", 1)[0]


def names_in(code: str) -> set[str]:
    """The identifiers, other than members and tags."""
    return set(NAME.findall(code))


class Source:
    """One file. `code` lacks comments and literals, and `outside` lacks the functions too."""

    def __init__(self, root: Path, path: str) -> None:
        text = (root / path).read_text()
        self.path = path
        self.module = module_of(path)
        self.includes: list[str] = INCLUDE.findall(text)
        blanked = COMMENT_OR_TEXT.sub(lambda found: "\n" * found[0].count("\n"), text)
        self.code = ATTRIBUTE.sub("", blanked)
        self.functions = [Function(name, path, "", body) for name, body in MACRO.findall(self.code)]
        plain = MACRO.sub("", self.code)
        self.linked: set[str] = set()
        for prefix, name, parameters, body in FUNCTION.findall(plain):
            self.functions.append(Function(name, path, parameters, body))
            if not re.search(r"\b(static|GENC_INLINE|GENC_EXPORT)\b", prefix):
                self.linked.add(name)
        self.outside = FUNCTION.sub("", plain)


class Program:
    """Files that are linked together."""

    def __init__(self, root: Path, paths: list[str]) -> None:
        self.sources = {path: Source(root, path) for path in paths}
        self.functions = [each for source in self.sources.values() for each in source.functions]
        linked = {each.name: each for each in self.functions
                  if each.name in self.sources[each.path].linked}
        self.visible = {path: self._included_from(path) for path in paths}
        self._scopes = {}
        for path, visible in self.visible.items():
            declared = {name for source in visible
                        for name in re.findall(r"\b(\w+)\(", source.outside) if name in linked}
            self._scopes[path] = {name: linked[name] for name in declared} | {
                each.name: each for source in reversed(visible) for each in source.functions}

    def _included_from(self, path: str) -> list[Source]:
        found = [self.sources[path]]
        for source in found:
            found += [self.sources[name] for name in source.includes
                      if name in self.sources and self.sources[name] not in found]
        return found

    def functions_named(self, code: str, path: str) -> list[Function]:
        """Those that `code`, in the file `path`, calls or takes the address of."""
        scope = self._scopes[path]
        return [scope[name] for name in sorted(names_in(code)) if name in scope]
