"""Run other projects' test suites under glibc and then under genc, and compare test by test.

genc reclaims eagerly and collects often. A test that passes only under glibc is a difference.
"""

import argparse
import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tools.upstream.suites import SUITES, Suite

TIMEOUT_SECONDS = 600
NOBODY = 65534
WHOLE_UNIT = "(exit status 0)"


@dataclass(frozen=True)
class Outcome:
    passed: set[str]
    output: str


def isolated(command: list[str]) -> list[str]:
    """`command` without privileges, in a network that has only loopback."""
    if os.geteuid() == 0:
        enter, drop = [], [f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    else:
        enter, drop = ["--map-current-user", "--keep-caps"], ["--inh-caps=-all"]
    return ["unshare", "--net", *enter, "sh", "-c", 'ip link set lo up && exec "$@"', "sh",
            "setpriv", *drop, *command]


def fresh_folder(path: Path) -> Path:
    shutil.rmtree(path, ignore_errors=True)
    path.mkdir()
    if os.geteuid() == 0:
        os.chown(path, NOBODY, NOBODY)
    return path


def run(suite: Suite, unit: str, root: Path, settings: list[str]) -> Outcome:
    home = fresh_folder(root / "home")
    env = {"PATH": "/usr/bin:/bin:/usr/sbin:/sbin", "HOME": str(home), "TMPDIR": str(home),
           "LC_ALL": "C.UTF-8", **suite.env}
    with (root / "output").open("w") as file:
        process = subprocess.Popen(isolated(["env", *settings, *suite.command(unit)]), cwd=home,
                                   env=env, stdin=subprocess.DEVNULL, stdout=file, stderr=file,
                                   start_new_session=True)
    try:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(TIMEOUT_SECONDS)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    output = (root / "output").read_text(errors="replace")
    whole = {WHOLE_UNIT} if process.wait() == 0 else set()
    return Outcome(suite.passed(output, home) | whole, output)


def compare(name: str, unit: str, root: Path, settings: list[str]) -> tuple[int, int]:
    """Print the unit's row. Return how many tests passed under glibc, and how many only there."""
    base = run(SUITES[name], unit, root, [])
    logs = fresh_folder(root / "logs")
    test = run(SUITES[name], unit, root, [f"GENC_LOG={logs}/%p", *settings])
    cycles = sum(len(log.read_bytes().splitlines()) for log in logs.iterdir())
    different = sorted(base.passed - test.passed)
    print(f"{name + '/' + unit:36} {len(base.passed):7} {len(different):9} {cycles:7}", flush=True)
    if different or not base.passed:
        shown = test if different else base
        print(*different[:20], *shown.output.splitlines()[-40:], sep="\n", flush=True)
    # A unit that passes nothing under glibc shows nothing, which must not look like success.
    return len(base.passed), len(different) if base.passed else 1


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/upstream/run", description=__doc__)
    parser.add_argument("library", type=Path, metavar="LIB.so")
    parser.add_argument("names", nargs="*", default=list(SUITES), metavar="SUITE[/UNIT]",
                        help=f"from {', '.join(SUITES)} (default: a selection from each)")
    parser.add_argument("--env", action="append", default=[], metavar="K=V",
                        help="set or override a variable for the runs under genc")
    args = parser.parse_intermixed_args()
    if not args.library.is_file():
        parser.error(f"{args.library} is not a file")
    if not all("=" in setting for setting in args.env):
        parser.error("--env takes K=V")
    units: list[tuple[str, str]] = []
    for name, _, unit in (text.partition("/") for text in args.names):
        if name not in SUITES:
            parser.error(f"no such suite: {name}")
        units += [(name, each) for each in (unit or SUITES[name].units).split()]

    installer = Path(__file__).parents[2] / "scripts/install-packages"
    packages = {SUITES[name].package for name, _ in units}
    subprocess.run([installer, "iproute2", *packages], check=True)
    print(f"{'unit':36} {'passed':>7} {'different':>9} {'cycles':>7}")
    with tempfile.TemporaryDirectory(prefix="upstream-") as folder:
        root = Path(folder)
        root.chmod(0o755)
        settings = [f"LD_PRELOAD={shutil.copy(args.library, root)}", "GENC_RECLAIM=eager",
                    "GENC_COLLECT_EVERY=1M", *args.env]
        try:
            counts = [compare(name, unit, root, settings) for name, unit in units]
        except FileNotFoundError as error:
            parser.error(f"there is no {error.filename}")
    passed, different = map(sum, zip(*counts))
    print(f"{passed} passed under glibc, {different} of them not under genc")
    return 1 if different else 0


if __name__ == "__main__":
    sys.exit(main())
