"""Run unmodified Debian programs with and without a preloaded allocator.

Each case runs under glibc, then under LD_PRELOAD=LIB.so, and passes when stdout
and exit status agree. Inputs come from a fixed seed. Servers use unix sockets only.
"""

import argparse
import shlex
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from tools.corpus.cases import CASES, Case
from tools.corpus.runner import GNU_TIME, PATH, Result, prepare, run

MIN_TIMEOUT = 20.0  # seconds; a run also gets 30 times its glibc time


def judge(base: Result, test: Result) -> tuple[str, str]:
    """Return the verdict and a short reason."""
    last = "".join(test.stderr.strip().splitlines()[-1:])[:80]
    if test.killed:
        return "CRASH" if test.killed.startswith("RSS") else "TIMEOUT", test.killed
    if test.status - 128 in signal.valid_signals() and test.status != base.status:
        return "CRASH", f"{signal.strsignal(test.status - 128)}. {last}"
    if "cannot be preloaded" in test.stderr:
        return "DIFFERENT", "the library was not loaded"
    if test.status != base.status:
        return "DIFFERENT", f"exit {test.status}. {last}"
    if test.digest != base.digest:
        return "DIFFERENT", f"stdout. {last}"
    return "ok", ""


def check(case: Case, root: Path, settings: list[str]) -> tuple[str, str]:
    """Return the verdict and the rest of the case's row."""
    for program in (case.program or shlex.split(case.command)[0], GNU_TIME):
        if not shutil.which(program, path=PATH):
            return "missing program", program
    prepare(case, root)
    base = run(case, root, [], 3 * MIN_TIMEOUT)
    if base.status != 0:
        return "BAD CASE", f"exit {base.status} under glibc. {base.stderr.strip()[-200:]}"
    test = run(case, root, settings, max(MIN_TIMEOUT, 30 * base.seconds))
    verdict, reason = judge(base, test)
    ratios = f"{'-':>7} {'-':>7}"
    if verdict == "ok":
        ratios = f"{test.seconds / base.seconds:6.2f}x {test.rss_mb / base.rss_mb:6.2f}x"
    return verdict, f"{ratios} {base.seconds:8.2f} {base.rss_mb:9.0f}  {reason}"


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/corpus/run", description=__doc__)
    parser.add_argument("lib", nargs="?", type=Path, metavar="LIB.so")
    parser.add_argument("names", nargs="*", metavar="NAME", help="cases to run (default: all)")
    parser.add_argument("--env", action="append", default=[], metavar="K=V",
                        help="set a variable for the preloaded runs")
    parser.add_argument("--list", action="store_true", help="print the case names")
    parser.add_argument("--packages", action="store_true", help="print the Debian packages needed")
    args = parser.parse_intermixed_args()

    if unknown := set(args.names) - {c.name for c in CASES}:
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    cases = [c for c in CASES if not args.names or c.name in args.names]
    if args.list:
        print(*(c.name for c in cases), sep="\n")
        return 0
    if args.packages:
        print(*sorted({"time"} | {p for c in cases for p in c.packages.split()}))
        return 0
    if args.lib is None or not args.lib.is_file():
        parser.error("LIB.so must be an existing file")
    if not all("=" in setting for setting in args.env):
        parser.error("--env takes K=V")

    settings = [f"LD_PRELOAD={args.lib.resolve()}", *args.env]
    failed = 0
    print(f"{'case':15} {'result':15} {'time':>7} {'RSS':>7} {'glibc s':>8} {'glibc MB':>9}")
    with tempfile.TemporaryDirectory(prefix="corpus-") as root:
        for case in cases:
            verdict, rest = check(case, Path(root), settings)
            failed += verdict != "ok"
            print(f"{case.name:15} {verdict:15} {rest}".rstrip(), flush=True)
    print(f"{len(cases) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
