"""Runs one file's unittest cases, or those named after it, and ends with status 77 on a skip."""
import importlib
import sys
import unittest
from pathlib import Path

SKIPPED = 77


def main():
    file = Path(sys.argv[1]).resolve()
    sys.path[:1] = [str(file.parent), str(Path(__file__).resolve().parent.parent)]
    module = importlib.import_module(file.stem)
    result = unittest.main(module, argv=sys.argv[1:], exit=False).result
    for reason in sorted({reason for _, reason in result.skipped}):
        print(f"skipped: {reason}")
    if not result.wasSuccessful() or not (result.testsRun or result.skipped):
        return 1
    return SKIPPED if result.skipped else 0


if __name__ == "__main__":
    sys.exit(main())
