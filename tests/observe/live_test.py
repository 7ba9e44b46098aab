"""Snapshots of a running process: on request, on a timer, and when it is told to end."""

import ctypes
import itertools
import os
import select
import signal
import socket
import struct
import time
import unittest
from pathlib import Path
from types import SimpleNamespace

import snapshots
from subjects import TIMEOUT_S, SubjectTest

SNAPSHOT, COUNTERS = 0x67656E01, 0x67656E02
REQUEST_SIGNAL, SI_QUEUE, SYS_RT_SIGQUEUEINFO = 33, -1, 129
NOBODY = 65534
tokens = itertools.count(os.getpid() << 32)


def send(process, kind, token):
    info = struct.pack("<iii4xiiQ96x", REQUEST_SIGNAL, kind, SI_QUEUE, os.getpid(), os.getuid(),
                       token)
    assert ctypes.CDLL(None).syscall(SYS_RT_SIGQUEUEINFO, process.pid, REQUEST_SIGNAL, info) == 0


def ask(process, kind, token=None):
    token = token or next(tokens)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"\0genc-{token:016x}")
        listener.listen()
        for _ in range(TIMEOUT_S * 50):
            send(process, kind, token)
            if select.select([listener], [], [], 0.02)[0]:
                with listener.accept()[0] as connection, connection.makefile("rb") as answer:
                    return snapshots.Snapshot(answer.read())
    raise TimeoutError("the process did not answer")


class Requests(SubjectTest):
    def test_an_idle_process_answers_and_notices_nothing(self):
        for scene, lost in [("lose_one", 1), ("clean", 0), ("threads", 42)]:
            with self.subTest(scene):
                process = self.start(scene, "idle")
                snapshot = ask(process, SNAPSHOT)
                self.assertEqual(snapshot.text(snapshot.process.failure), "")
                self.assertEqual([snapshot.process.pid, snapshot.lost()], [process.pid, lost])
                self.assertEqual(self.finish(process), "")

    def test_a_copy_of_the_process_finds_the_same(self):
        def reaped_faults(process):
            return int(Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[8])

        for scene, lost in [("lose_one", 1), ("clean", 0), ("threads", 42)]:
            with self.subTest(scene):
                process = self.start(scene, "idle", GENC_CYCLES="cloned")
                send(process, SNAPSHOT, next(tokens))  # by a command that then gives up
                first, second = ask(process, SNAPSHOT), ask(process, SNAPSHOT)
                self.assertGreater(reaped_faults(process), 0)
                self.assertEqual([second.process.pid, first.lost(), second.lost()],
                                 [process.pid, lost, lost])
                self.assertEqual(second.process.sequence, first.process.sequence + 1)
                self.assertEqual(self.finish(process), "")

    def test_a_child_does_not_pass_on_the_answer_of_its_parents_copy(self):
        process = self.start("lose_one", "fork", GENC_CYCLES="cloned")
        token = next(tokens)
        send(process, SNAPSHOT, token)
        time.sleep(0.2)  # for the copy to finish
        process.stdin.write(b"\n")
        process.stdin.flush()
        child = SimpleNamespace(pid=int(process.stdout.readline()))
        self.assertEqual(ask(child, SNAPSHOT, token).process.pid, child.pid)
        self.assertEqual(ask(process, SNAPSHOT, token).process.pid, process.pid)
        self.assertEqual(self.finish(process), "")

    def test_a_process_without_options_answers(self):
        process = self.start("flood", "idle", GENC_SNAPSHOT_DIR=None)
        counters = ask(process, COUNTERS).counters
        self.assertGreater(counters.minor + counters.full, 0)
        self.assertGreater(counters.reclaimed, 0)
        self.assertGreater(ask(process, SNAPSHOT).lost(), 3000000)
        self.finish(process)

    def test_a_command_that_is_gone_does_no_harm(self):
        process = self.start("clean", "idle")
        send(process, SNAPSHOT, next(tokens))
        ask(process, COUNTERS)
        self.assertEqual(self.finish(process), "")

    def test_a_process_that_may_not_run_the_handler_survives(self):
        filtered = "Seccomp:\t2" in Path("/proc/self/status").read_text()  # bars strict mode
        for scene in ["forbid_handlers"] + ([] if filtered else ["strict"]):
            with self.subTest(scene):
                process = self.start(scene, "idle")
                send(process, COUNTERS, next(tokens))
                self.assertEqual(self.finish(process), "")

    @unittest.skipUnless(os.geteuid() == 0, "changing user needs root")
    def test_the_answer_goes_to_no_other_user(self):
        process = self.start("lose_one", "idle")
        token = next(tokens)
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(f"\0genc-{token:016x}")
            os.seteuid(NOBODY)
            try:
                listener.listen()
            finally:
                os.seteuid(0)
            listener.settimeout(TIMEOUT_S)
            send(process, SNAPSHOT, token)
            with listener.accept()[0] as connection:
                self.assertEqual(connection.recv(1), b"")
        self.assertEqual(self.finish(process), "")

    def test_requests_that_interrupt_malloc(self):
        process = self.start("busy", "churn")
        for _ in range(40):
            snapshot = ask(process, SNAPSHOT)
            self.assertEqual(snapshot.text(snapshot.process.failure), "")
            self.assertEqual(snapshot.lost(), snapshot.lost("lose_list"))


class Signals(SubjectTest):
    def test_a_signal_that_interrupts_malloc_still_checks_and_still_kills(self):
        for number in [signal.SIGTERM, signal.SIGHUP] * 10:
            process = self.start("busy", "churn")
            process.send_signal(number)
            self.finish(process, -number)
            snapshot, = self.collect()
            self.assertEqual(snapshot.lost(), snapshot.lost("lose_list"))

    def test_periodic_snapshots_are_bounded_and_outlive_sigkill(self):
        process = self.start("lose_one", "idle", GENC_SNAPSHOT_EVERY=1, GENC_SNAPSHOT_KEEP=1)
        deadline = time.monotonic() + TIMEOUT_S
        while not list(self.directory.glob("*3.snap")) or list(self.directory.glob("*2.snap")):
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.05)
        process.kill()
        self.finish(process, -signal.SIGKILL)
        found = self.collect()
        self.assertEqual([each.process.sequence for each in found[:2]], [1, 3])
        self.assertEqual([found[1].process.cause, found[1].lost()], [snapshots.PERIODIC, 1])
