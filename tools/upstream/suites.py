"""Other projects' test suites, as Debian installs them: what to run, and how to read results."""

import configparser
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

JUNIT_FILE = "results.xml"


@dataclass(frozen=True)
class Suite:
    package: str
    # A unit is one command that runs many tests. These need no network, display or system bus.
    units: str
    command: Callable[[str], list[str]]
    # The names of the tests that passed, from a unit's output and its working folder.
    passed: Callable[[str, Path], set[str]]
    env: dict[str, str] = field(default_factory=dict)


def cpython_command(unit: str) -> list[str]:
    return ["/usr/bin/python3", "-m", "test", "-W", "--junit-xml", JUNIT_FILE, f"test_{unit}"]


def junit_passed(_output: str, folder: Path) -> set[str]:
    if not (folder / JUNIT_FILE).exists():
        return set()
    return {
        case.attrib["name"]
        for case in ElementTree.parse(folder / JUNIT_FILE).iter("testcase")
        if not any(child.tag in ("error", "failure", "skipped") for child in case)
    }


def installed_command(project: str, unit: str) -> list[str]:
    """The command of one of GNOME's "installed tests"."""
    description = configparser.ConfigParser(interpolation=None)
    description.read_string(Path(f"/usr/share/installed-tests/{project}/{unit}.test").read_text())
    return shlex.split(description["Test"]["Exec"])


def tap_passed(output: str, _folder: Path) -> set[str]:
    lines = re.findall(r"^ok (\d+ .*)$", output, re.MULTILINE)
    # Some of GLib's tests put a random seed in their names.
    return {re.sub(r"seed:\d+", "seed", line) for line in lines if "# SKIP" not in line}


SUITES = {
    "cpython": Suite(
        "libpython3.11-testsuite",
        """_xxsubinterpreters array ast buffer builtin bytes bz2 cmd_line codecs collections
        concurrent_futures context coroutines ctypes decimal deque dict eintr epoll exceptions
        faulthandler fcntl file_eintr fileio finalization fork1 frame functools gc generators glob
        gzip hashlib heapq interpreters io ioctl itertools json list lzma marshal memoryview mmap
        openpty ordered_dict os pathlib pickle poll popen posix pty pyexpat queue re resource
        select selectors set shutil signal struct subprocess sys sys_settrace tempfile thread
        threadedtempfile threading threading_local threadsignals time tracemalloc unicode wait3
        wait4 weakref xml_etree_c zlib""",
        cpython_command, junit_passed, {"PYTHONMALLOC": "malloc"},
    ),
    "glib": Suite(
        "libglib2.0-tests",
        """array-test async-splice-output-stream asyncqueue atomic base64 binding bitlock
        bookmarkfile bytes cancellable checksum closure closure-refcount cond contexts convert
        converter-stream data-input-stream dataset dynamictests environment error fileutils
        gdatetime gdbus-message gdbus-serialization glistmodel gsubprocess gvariant hash io-channel
        keyfile list mainloop mappedfile mapping markup-parse mem-overflow module-test-plugin mutex
        node object objects-refcount1 once option-context param pollable private properties qdata
        queue rcbox rec-mutex reference refstring regex resources rwlock sequence signals
        slice-concurrent slist sort spawn-multithreaded spawn-singlethread strfuncs string task
        thread thread-pool threadtests timeout tree type unix unix-fd unix-streams uri utils
        value""",
        partial(installed_command, "glib"), tap_passed, {"G_SLICE": "always-malloc"},
    ),
    # SpiderMonkey: tagged pointers, a JIT, helper threads and a collector of its own.
    "gjs": Suite(
        "gjs-tests",
        """testAsync testByteArray testConsole testESModules testEncoding testExceptions testFormat
        testFundamental testGIMarshalling testGLib testGObject testGObjectClass
        testGObjectInterface testGObjectValue testGTypeClass testGettext testGlobal testImporter
        testLang testLegacyByteArray testLegacyClass testLegacyGObject testMainloop testNamespace
        testPackage testParamSpec testPromise testRegress testSignals testSystem testTimers
        testTweener testself""",
        partial(installed_command, "gjs"), tap_passed, {"G_SLICE": "always-malloc"},
    ),
}
