"""Checks the tree named, or this one, against every rule."""
import re
import sys
from pathlib import Path

from . import rules
from .source import Program

LAYOUT = "docs/architecture.md"
LIBRARY = ["base", "format", "gc", "preload", "scan"]
COMMAND = ["tools/genc"]


def read_layout(root: Path) -> list[list[str]]:
    """The folders in the first column of each table under "Layout", from the top."""
    section = re.findall(r"^## Layout\n(.*?)(?=^## |\Z)", (root / LAYOUT).read_text(), re.M | re.S)
    return [re.findall(r"^\| `([^`]*/)`", table, re.M) for table in "".join(section).split("\n\n")]


def read_program(root: Path, folders: list[str]) -> Program:
    """The C files in the folders."""
    files = sorted(file for folder in folders for file in (root / folder).rglob("*.[ch]"))
    return Program(root, [str(file.relative_to(root)) for file in files])


def main() -> int:
    """Prints the breaches, and returns 1 if there are any."""
    root = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).resolve().parents[2]
    layout = read_layout(root)
    library, command = read_program(root, LIBRARY), read_program(root, COMMAND)
    breaches = [
        *rules.folder_order(library, layout), *rules.folder_order(command, layout),
        *rules.module_cycles(library), *rules.module_cycles(command),
        *rules.hook_cycles(library), *rules.unique_names(library), *rules.private_heap(library),
    ]
    for breach in breaches:
        print(breach)
    return 1 if breaches else 0


sys.exit(main())
