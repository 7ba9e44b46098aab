"""What servers hold once they have been loaded and then left idle. They listen on Unix sockets."""

from __future__ import annotations

import contextlib
import os
import shlex
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from tools.bench.benchmark.bench import Bench, Words
from tools.bench.benchmark.launch import RunFailed, Sample, check_outcome
from tools.bench.benchmark.results import MALLOCS, PLAIN, Table
from tools.corpus import clients, runner
from tools.corpus.cases import CASES

IDLE_S = 60
START_S = 30
CONNECTIONS = 400
SORT = """SET work_mem = '256MB';
SELECT count(*) FROM (SELECT md5(n::text) FROM generate_series(1, 700000) n ORDER BY 1) sorted;
"""
# Debian's Redis is linked with jemalloc, so glibc's allocator has to be asked for.
GLIBC = ["LD_PRELOAD=libc.so.6"]


@dataclass
class Instance:
    """A folder, and the processes that run in it until `cleanup` closes."""

    folder: Path
    words: Words
    cleanup: contextlib.ExitStack
    user: str | None = None

    def start(self, command: Words) -> subprocess.Popen[str]:
        with (self.folder / "stderr").open("a") as errors:
            process = self.cleanup.enter_context(subprocess.Popen(
                command, cwd=self.folder, env={"PATH": runner.PATH, "LC_ALL": "C"}, text=True,
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, user=self.user,
                start_new_session=True))
        self.cleanup.callback(stop, process)
        return process

    def start_server(self, command: Words, socket: str = "sock") -> int:
        server = self.start(["env", *self.words, *command])
        deadline = time.monotonic() + START_S
        while server.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(OSError), clients.connect(self.folder / socket):
                return server.pid
            time.sleep(0.02)
        raise RunFailed(f"{command[0]} did not start: {self.errors()[-200:]}")

    def start_corpus_server(self, name: str) -> int:
        [case] = (case for case in CASES if case.name == name)
        (self.folder / "script").write_text(case.script)
        return self.start_server(shlex.split(case.command))

    def errors(self) -> str:
        return (self.folder / "stderr").read_text(errors="replace")


def stop(process: subprocess.Popen[str]) -> None:
    process.terminate()
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(START_S)
    runner.kill_group(process.pid)


# Each starts its server, loads it, and returns the process whose group is to be measured.
def redis(instance: Instance) -> int:
    pid = instance.start_corpus_server("redis")
    if not clients.redis_client(instance.folder / "sock").endswith(b"\r\nsaved"):
        raise RunFailed("Redis did not finish its load")
    return pid


def nginx(instance: Instance) -> int:
    pid = instance.start_corpus_server("nginx")
    path = instance.folder / "sock"
    request = b"GET /echo/1 HTTP/1.0\r\n" + b"Cookie: %s\r\n" % (b"x" * 7000) * 3
    with contextlib.ExitStack() as held:
        for _ in range(CONNECTIONS):
            held.enter_context(clients.connect(path)).sendall(request)
    if b"200 OK" not in clients.nginx_client(path):
        raise RunFailed("nginx did not answer")
    return pid


def postgresql(instance: Instance) -> int:
    """It refuses to run as root, and another user may be unable to read the library in place."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=Path("/usr/bin"))
    if os.geteuid() == 0:
        instance.user = "nobody"
        shutil.chown(instance.folder, instance.user)
        instance.words = [
            f"LD_PRELOAD={shutil.copy(word.partition('=')[2], instance.folder)}"
            if word.startswith("LD_PRELOAD=/") else word for word in instance.words]
    setup = instance.start([str(programs / "initdb"), "--no-sync", "-A", "trust", "data"])
    setup.communicate()
    check_outcome(setup.returncode, instance.errors())
    instance.start_server([str(programs / "postgres"), "-D", "data", "-h", "", "-F",
                           "-k", str(instance.folder)], ".s.PGSQL.5432")
    subprocess.run([programs / "pg_isready", "-qt", str(START_S), "-h", instance.folder])
    session = instance.start([str(programs / "psql"), "-XAtq", "-v", "ON_ERROR_STOP=1",
                              "-h", str(instance.folder), "postgres"])
    assert session.stdin and session.stdout
    print(SORT, "SELECT pg_backend_pid();", file=session.stdin, flush=True)
    count, backend = session.stdout.readline(), session.stdout.readline()
    if count != "700000\n":
        raise RunFailed(f"the sort failed: {instance.errors()[-200:]}")
    return int(backend)


Load = Callable[[Instance], int]
SERVERS: dict[str, tuple[str, Load]] = {
    "Redis": ("redis-server", redis),
    "PostgreSQL": ("postgresql", postgresql),
    "nginx": ("nginx", nginx),
}


@contextlib.contextmanager
def new_instance(words: Words) -> Iterator[Instance]:
    with tempfile.TemporaryDirectory(prefix="genc-") as folder, contextlib.ExitStack() as cleanup:
        try:
            yield Instance(Path(folder), words, cleanup)
        except OSError as error:
            raise RunFailed(str(error)) from error


def load_and_idle(load: Load, words: Words, idle_s: float, turn: threading.Lock) -> Sample:
    with new_instance(words) as instance:
        with turn:
            group = load(instance)
        time.sleep(idle_s)
        largest_bytes = max(runner.group_rss(group), default=0)
        check_outcome(int(not largest_bytes), instance.errors())
        return Sample({"idle_mib": largest_bytes / 2**20})


def servers(bench: Bench) -> None:
    """Redis, PostgreSQL and nginx, each loaded and then idle for a minute"""
    table = Table("servers", "Servers, loaded and then idle", ["idle_mib"], mode=PLAIN)
    rows = bench.select(table, SERVERS)
    if not rows:
        return
    bench.install(SERVERS[row][0] for row in rows)
    contenders = bench.contenders("glibc", *MALLOCS)
    turn = threading.Lock()
    with ThreadPoolExecutor(len(rows) * len(contenders)) as pool:
        runs = {
            row: {
                name: pool.submit(
                    load_and_idle, SERVERS[row][1], words or GLIBC, IDLE_S * bench.scale, turn)
                for name, words in contenders.items()
            }
            for row in rows
        }
        for row in rows:
            bench.gather_row(table, row, runs[row])
    bench.publish(table)
