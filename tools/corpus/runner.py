"""Runs one real program under a watchdog, and measures it."""

import contextlib
import hashlib
import os
import random
import shlex
import shutil
import signal
import socket
import struct
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tools.corpus.cases import Case
from tools.corpus.clients import connect
from tools.corpus.inputs import INPUTS

SEED = 1
PATH = "/usr/bin:/bin:/usr/sbin:/sbin"
GNU_TIME = "/usr/bin/time"  # wait4() from here would count this script's RSS too
RSS_LIMIT = 3 << 30  # a run that grows past this is killed


@dataclass(frozen=True)
class Result:
    status: int
    digest: str
    seconds: float
    cpu_seconds: float
    rss_mb: float  # peak of the largest process
    stderr: str
    killed: str  # why the watchdog ended the run, if it did


def group_rss(group: int) -> Iterator[int]:
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, IndexError):
            fields = stat.read_text(errors="replace").rpartition(")")[2].split()
            if int(fields[2]) == group:
                yield int(fields[21]) * os.sysconf("SC_PAGE_SIZE")


def kill_group(group: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(group, signal.SIGKILL)


def drive(client: Callable[[Path], bytes], server: subprocess.Popen[bytes], path: Path) -> bytes:
    """Wait for the server, run its client, then ask it to stop."""
    while server.poll() is None:
        try:
            with connect(path) as sock:
                peer = sock.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        except OSError:
            time.sleep(0.01)
            continue
        try:
            return client(path)
        except OSError:
            return b"connection lost"
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.kill(struct.unpack("3i", peer)[0], signal.SIGTERM)
    return b"server did not start"


def prepare(case: Case, root: Path) -> None:
    """Write those of the case's inputs that are not yet under `root`."""
    (root / "in").mkdir(exist_ok=True)
    for name, generate in INPUTS.items():
        path = root / "in" / name
        if f"../in/{name}" in case.command + case.script and not path.exists():
            path.write_text(generate(random.Random(f"{SEED} {name}")))


def run(case: Case, root: Path, settings: list[str], timeout: float) -> Result:
    """Run one case in a fresh directory, with `settings` between `env` and its command."""
    cwd = root / "run"
    shutil.rmtree(cwd, ignore_errors=True)
    cwd.mkdir()
    (cwd / "script").write_text(case.script)
    out, err, usage = root / "stdout", root / "stderr", root / "usage"
    env = {"PATH": PATH, "HOME": str(cwd), "TMPDIR": str(cwd), "LC_ALL": "C.UTF-8", "TZ": "UTC"}
    argv = [GNU_TIME, "-qf%M %U %S", f"-o{usage}", "env", *settings, *shlex.split(case.command)]
    done = threading.Event()
    killed = ""

    def watch() -> None:
        nonlocal killed
        while not killed and not done.wait(0.25):
            if time.monotonic() - start > timeout:
                killed = f"still running after {timeout:.0f} s"
            elif sum(group_rss(proc.pid)) > RSS_LIMIT:
                killed = f"RSS over {RSS_LIMIT >> 20} MB"
        kill_group(proc.pid)

    with open(cwd / "script") as stdin, open(out, "w") as stdout, open(err, "w") as stderr:
        start = time.monotonic()
        proc = subprocess.Popen(argv, cwd=cwd, env=env | case.env, start_new_session=True,
                                stdin=stdin, stdout=stdout, stderr=stderr)
    watchdog = threading.Thread(target=watch)
    watchdog.start()
    try:
        replies = drive(case.client, proc, cwd / "sock") if case.client else None
        status = proc.wait()
        seconds = time.monotonic() - start
    finally:
        done.set()
        watchdog.join()
    digest = hashlib.sha256(out.read_bytes() if replies is None else replies).hexdigest()
    peak_kb, user, system = map(float, (usage.read_text() or "0 0 0").split())
    return Result(status, digest, seconds, user + system, peak_kb / 1024,
                  err.read_text(errors="replace"), killed)
