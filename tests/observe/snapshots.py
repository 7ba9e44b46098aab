"""Reads snapshots by docs/snapshot-format.md alone, independently of the genc command."""

import struct
import subprocess
import zlib
from collections import namedtuple
from functools import lru_cache
from pathlib import Path

NONE = 0xFFFFFFFF
EXIT, SIGNAL, EXEC, PERIODIC, REQUESTED, API, COUNTERS_ONLY = range(7)
ROOT_KINDS = ["registers", "stack", "tls", "module", "mapping", "kernel", "ignored"]
BAD_FREE_KINDS = ["double", "interior", "foreign"]

AMOUNTS = " ".join(f"{name}_bytes {name}" for name in
                   ["allocated", "live", "direct", "indirect", "reclaimed", "encoded", "peak",
                    "temporary"])
SECTIONS = [
    ("process", "QQ12I",
     "start_ns elapsed_ns pid parent sequence cause signal recording command failure "
     "executable suppressions imprecision is_profiled"),
    ("counters", "22Q2I",
     "heap used eden survivor old lost promoted reclaimed minor full skipped "
     "pause_total pause_max pause_last bad_frees cache free tables "
     "cycle_ns lost_ns skip_ns peak_ns skip obstacle"),
    ("modules", "QQQII32s", "bias start end path id_bytes id"),
    ("frames", "QI4x", "address module"),
    ("stacks", "I", "frame"),
    ("sites", "II16Q", "first depth " + AMOUNTS),
    ("losses", "IIQQ", "site direct_site bytes blocks"),
    ("roots", "Q5I4x", "address kind tid module frame name"),
    ("holders", "III4x4Q", "site root parent held_bytes held retained_bytes retained"),
    ("bad_frees", "4IQI4x", "first depth allocation_first allocation_depth calls kind"),
    ("samples", "5Q", "elapsed_ns heap used lost peak"),
    ("encodings", "II4Q", "site name direct_bytes direct indirect_bytes indirect"),
    ("site_sets", "III4x", "site first second"),
    ("reached", "II4Q", "site set direct_bytes direct indirect_bytes indirect"),
    ("kept", "QI4x", "bytes reason"),
]


@lru_cache(maxsize=None)
def symbols(path):
    listing = subprocess.run(["nm", "-S", "--defined-only", path], capture_output=True, text=True)
    rows = [line.split() for line in listing.stdout.splitlines()]
    return [(int(row[0], 16), int(row[1], 16), row[3].split(".")[0])
            for row in rows if len(row) == 4]


class Snapshot:
    def __init__(self, data):
        magic, version, checksum, size = struct.unpack_from("<8sIIQ", data)
        assert (magic, version, size) == (b"GENCSNAP", 3, len(data))
        assert checksum == zlib.crc32(data[16:])
        places = list(struct.iter_unpack("<QQ", data[24:24 + 16 * (1 + len(SECTIONS))]))
        self.text_bytes, *sections = [data[start:start + length] for start, length in places]
        for (name, layout, fields), section in zip(SECTIONS, sections):
            record = namedtuple(name, fields)
            setattr(self, name, [record(*row) for row in struct.iter_unpack("<" + layout, section)])
        self.process, = self.process
        self.counters, = self.counters

    def text(self, offset):
        return self.text_bytes[offset:].split(b"\0")[0].decode()

    def symbol(self, module, address):
        if module == NONE:
            return "?"
        path = self.text(self.modules[module].path)
        address -= self.modules[module].bias
        names = [name for start, size, name in symbols(path) if start <= address < start + size]
        return names[0] if names else Path(path).name

    def function(self, frame):
        return self.symbol(self.frames[frame].module, self.frames[frame].address)

    def stack(self, first, depth):
        return [self.function(entry.frame) for entry in self.stacks[first:first + depth]]

    def total(self, field, under=None):
        """Adds up a field of the sites whose stacks pass through a function."""
        return sum(getattr(site, field) for site in self.sites
                   if under is None or under in self.stack(site.first, site.depth))

    def lost(self, under=None):
        return sum(self.total(field, under) for field in ["direct", "indirect", "reclaimed"])


def read_all(directory):
    snapshots = [Snapshot(path.read_bytes()) for path in Path(directory).glob("*.snap")]
    return sorted(snapshots, key=lambda each: (each.process.start_ns, each.process.sequence))
