"""Clients for the servers among the real programs.

Each talks to the Unix socket at the given path and returns the replies.
"""

import contextlib
import socket
import threading
import time
from pathlib import Path


def connect(path: Path) -> socket.socket:
    sock = socket.socket(socket.AF_UNIX)
    try:
        sock.connect(str(path))
    except OSError:
        sock.close()
        raise
    return sock


def exchange(path: Path, request: bytes) -> bytes:
    """Send pipelined requests and read until the server hangs up."""

    def send() -> None:
        with contextlib.suppress(OSError):
            sock.sendall(request)

    with connect(path) as sock, sock.makefile("rb") as replies:
        sender = threading.Thread(target=send)
        sender.start()
        try:
            return replies.read()
        finally:
            sender.join()


def redis_client(path: Path) -> bytes:
    script = (
        "for i=1,250000 do redis.call('set','k'..i,string.rep('v',100+i%600))"
        " if i%4==0 then redis.call('zadd','z'..i%50,i%977,'m'..i) end end"
    )
    load = [f'EVAL "{script}" 0', "BGSAVE"]
    churn = [f"DEL k{i}\r\nHSET h{i % 99} f{i} {i}\r\nGET k{i + 1}" for i in range(1, 250_000, 9)]
    check = ["ZRANGE z8 0 -1", "DBSIZE", "FLUSHALL ASYNC", "QUIT", ""]
    replies = exchange(path, "\r\n".join(load + churn + check).encode())
    while b"rdb_bgsave_in_progress:1" in (info := exchange(path, b"INFO\r\nQUIT\r\n")):
        time.sleep(0.02)
    return replies + (b"saved" if b"rdb_last_bgsave_status:ok" in info else b"not saved")


def nginx_client(path: Path) -> bytes:
    request = b"GET /%s/%d HTTP/1.0\r\nHost: localhost\r\n\r\n"
    replies = [exchange(path, request % (b"proxy" if i % 2 else b"echo", i)) for i in range(3000)]
    return b"".join(r[:15] + r.partition(b"\r\n\r\n")[2] for r in replies)
