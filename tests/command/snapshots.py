"""Writes snapshots from docs/snapshot-format.md alone, with none of the library's code."""

import struct
import zlib
from pathlib import Path

NONE = 0xFFFFFFFF
SECTIONS = ["text", "process", "counters", "modules", "frames", "stacks", "sites", "losses",
            "roots", "holders", "bad_frees", "samples"]
RECORDS = {"modules": "QQQII32s", "frames": "QII", "stacks": "I", "sites": "II10Q",
           "losses": "IIQQ", "roots": "Q6I", "holders": "4I4Q", "bad_frees": "4IQII",
           "samples": "4Q", "process": "QQ8I", "counters": "15Q"}
SECTIONS_SINCE_3 = ["encodings", "site_sets", "reached", "kept"]
RECORDS_SINCE_3 = {"sites": "II16Q", "samples": "5Q", "process": "QQ12I", "counters": "22QII",
                   "encodings": "II4Q", "site_sets": "4I", "reached": "II4Q", "kept": "QII"}
BIAS = 0x7F0000000000


def seal(body, version=2):
    """Puts the magic, the version and a right checksum before the rest of a file."""
    return b"GENCSNAP" + struct.pack("<II", version, zlib.crc32(body)) + body


class Snapshot:
    def __init__(self, pid=100, sequence=1, command=b"program", failure=b"", bias=BIAS, version=2,
                 imprecision=b""):
        is_new = version >= 3
        self.sections = {name: bytearray() for name in SECTIONS + SECTIONS_SINCE_3 * is_new}
        self.records = RECORDS | (RECORDS_SINCE_3 if is_new else {})
        self.bias, self.version = bias, version
        self.text(b"")
        self.add("process", 10**18 + pid, sequence * 10**9, pid, 1, sequence, 0, 0, 2,
                 self.text(command), self.text(failure),
                 *[0, 0, self.text(imprecision), 0] * is_new)
        self.add("counters", *[0] * (24 if is_new else 15))

    def text(self, content):
        offset = len(self.sections["text"])
        self.sections["text"] += content + b"\0"
        return offset

    def add(self, section, *fields):
        """Returns the record's index."""
        record = struct.pack("<" + self.records[section], *fields)
        self.sections[section] += record
        return len(self.sections[section]) // len(record) - 1

    def module(self, path, build_id=b""):
        return self.add("modules", self.bias, self.bias, self.bias + 2**24, self.text(path),
                        len(build_id), build_id)

    def frame(self, offset, module=NONE):
        return self.add("frames", offset + (0 if module == NONE else self.bias), module, 0)

    def site(self, frames, live=(0, 0), direct=(0, 0), indirect=(0, 0), reclaimed=(0, 0),
             encoded=(0, 0)):
        first = len(self.sections["stacks"]) // 4
        self.sections["stacks"] += struct.pack(f"<{len(frames)}I", *frames)
        return self.add("sites", first, len(frames), 0, 0, *live, *direct, *indirect, *reclaimed,
                        *[*encoded, 0, 0, 0, 0] * (self.version >= 3))

    def encode(self):
        offset, table, content = 24 + 16 * len(self.sections), b"", b""
        for section in self.sections.values():
            table += struct.pack("<QQ", offset + len(content), len(section))
            content += section + bytes(-len(section) % 8)
        return seal(struct.pack("<Q", offset + len(content)) + table + content, self.version)

    def save(self, path):
        Path(path).write_bytes(self.encode())
        return path
