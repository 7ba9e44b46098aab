"""Fails if the last ctest run in a build folder skipped a test for want of something that is here.

A test gives its reason on a line "skipped: REASON". Each feature is probed without genc's code.
"""
import ctypes
import ctypes.util
import mmap
import os
import re
import resource
import shutil
import struct
import subprocess
import sys
from pathlib import Path

libc = ctypes.CDLL(None)
SYS_IO_SETUP, SYS_USERFAULTFD, SYS_IO_URING_SETUP = 206, 323, 425
UFFD_USER_MODE_ONLY, UFFD_API, UFFDIO_API, UFFD_FEATURE_WP_ASYNC = 1, 0xAA, 0xC018AA3F, 1 << 15
CAP_IPC_LOCK, MADV_GUARD_INSTALL = 14, 102
TOOLS = """chromium clang dpkg-shlibdeps ecl gdb go guile heaptrack nginx ruby rustc strace
           valgrind w3m""".split()


def read(path):
    try:
        return Path(path).read_text()
    except OSError:
        return ""


def status(field):
    return re.search(rf"^{field}:\s*(\S+)", read("/proc/self/status"), re.M)[1]


def succeeds(*command):
    return subprocess.run(command, capture_output=True).returncode == 0


def is_root():
    return os.geteuid() == 0


def is_unfiltered():
    return status("Seccomp") == "0"


def has_userfaultfd(features=0):
    descriptor = libc.syscall(SYS_USERFAULTFD, UFFD_USER_MODE_ONLY)
    request = ctypes.create_string_buffer(struct.pack("3Q", UFFD_API, features, 0))
    return descriptor >= 0 and libc.ioctl(descriptor, ctypes.c_ulong(UFFDIO_API), request) == 0


def has_write_tracking():
    return is_unfiltered() and has_userfaultfd(UFFD_FEATURE_WP_ASYNC)


def has_two_cpus():
    return len(os.sched_getaffinity(0)) > 1 and not read("/sys/fs/cgroup/cpu.max")[:1].isdigit()


def has_memory_cgroups():
    groups = dict(re.findall(r"^\d+:(.*?):/(.*)$", read("/proc/self/cgroup"), re.M))
    controller = "memory" if "memory" in groups else ""
    group = Path("/sys/fs/cgroup", controller, groups.get(controller, ""), f"probe-{os.getpid()}")
    try:
        group.mkdir()
    except OSError:
        return False
    has_limit = any((group / name).exists() for name in ("memory.max", "memory.limit_in_bytes"))
    group.rmdir()
    return has_limit


def has_setuid():
    is_honoured = not os.statvfs("/tmp").f_flag & os.ST_NOSUID
    return is_root() and status("NoNewPrivs") == "0" and is_honoured


def has_io_uring():
    return libc.syscall(SYS_IO_URING_SETUP, 1, ctypes.create_string_buffer(120)) >= 0


def has_message_queues():
    name = f"/probe-{os.getpid()}".encode()
    return libc.mq_open(name, os.O_RDWR | os.O_CREAT, 0o600, None) >= 0 and not libc.mq_unlink(name)


def has_guard_pages():
    try:
        mmap.mmap(-1, mmap.PAGESIZE, mmap.MAP_PRIVATE).madvise(MADV_GUARD_INSTALL)
    except OSError:
        return False
    return True


def can_open(path):
    try:
        os.close(os.open(path, os.O_RDWR))
    except OSError:
        return False
    return True


def cpu_has(flag):
    return flag in read("/proc/cpuinfo").split()


def tool(name):
    path = os.environ["PATH"] + ":/usr/sbin"
    return rf"\b{re.escape(name)}\b", lambda: shutil.which(name, path=path)


# What a reason may mention, and whether this machine has it.
FEATURES = [
    *map(tool, TOOLS),
    ("libdebuginfod", lambda: ctypes.util.find_library("debuginfod")),
    ("/dev/shm", lambda: os.access("/dev/shm", os.W_OK)),
    ("FUSE", lambda: is_root() and can_open("/dev/fuse")),
    ("message queues", has_message_queues),
    ("guard pages", has_guard_pages),
    (r"\broot\b|chroot", is_root),
    ("setuid", has_setuid),
    ("write tracking|tracker=", has_write_tracking),
    ("userfaultfd", has_userfaultfd),
    ("io_uring", has_io_uring),
    (r"\bAIO\b", lambda: libc.syscall(SYS_IO_SETUP, 1, ctypes.create_string_buffer(8)) == 0),
    ("timers", lambda: os.path.exists("/proc/self/timers")),
    ("two CPUs", has_two_cpus),
    (r"AVX\b(?!-)", lambda: cpu_has("avx")),
    ("cgroup", has_memory_cgroups),
    ("user namespace|unshare failed", lambda: succeeds("unshare", "--user", "true")),
    ("mount", lambda: succeeds("unshare", "--mount", "true")),
    ("PID namespace", lambda: succeeds("unshare", "--pid", "--fork", "true")),
    ("seccomp filters", lambda: "Seccomp:" in read("/proc/self/status")),
    ("inherited filter", is_unfiltered),
    ("limit on descriptors", lambda: resource.getrlimit(resource.RLIMIT_NOFILE)[1] >= 4096),
    ("too many mappings", lambda: int(read("/proc/sys/vm/max_map_count")) <= 1 << 16),
    ("may be locked", lambda: int(status("CapEff"), 16) >> CAP_IPC_LOCK & 1),
    ("64 KB pipe", lambda: int(read("/proc/sys/fs/pipe-max-size")) >= 1 << 16),
    # Both minimums grow with the CPU's registers.
    ("signal stack of|16 KB stacks", lambda: not cpu_has("amx_tile")),
    ("git checkout", lambda: (Path(__file__).parent.parent / ".git").exists()),
]


def judge(reason):
    """What is wrong with skipping for this reason, or None."""
    probes = [probe for pattern, probe in FEATURES if re.search(pattern, reason)]
    if not probes:
        return f"{Path(__file__).name} has no probe for that"
    return "this machine has that" if all(probe() for probe in probes) else None


def skips(log):
    """Each test's name with each of its reasons, from ctest's log."""
    for section in re.split(r"^\d+/\d+ Test: ", log, flags=re.M)[1:]:
        name = section.split("\n", 1)[0]
        for reason in sorted(set(re.findall(r"^skipped: (.*)", section, re.M))):
            yield name, reason


def main():
    log = Path(sys.argv[1], "Testing/Temporary/LastTest.log").read_text(errors="replace")
    is_sound = True
    for name, reason in skips(log):
        fault = judge(reason)
        print(f"FAIL {name} skipped ({reason}), but {fault}" if fault else f"{name}: {reason}")
        is_sound &= not fault
    return 0 if is_sound else 1


if __name__ == "__main__":
    sys.exit(main())
