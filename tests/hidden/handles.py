"""Keeps so many C strings by the integers that ctypes returns for them. Nothing leaks."""
import ctypes
import sys

libc = ctypes.CDLL(None)
libc.strdup.restype = ctypes.c_void_p
handles = [libc.strdup(b"%0999d" % i) for i in range(int(sys.argv[1]))]
damaged = sum(ctypes.string_at(handle) != b"%0999d" % i for i, handle in enumerate(handles))
print(f"{damaged} of {len(handles)} overwritten")
sys.exit(10 if damaged else 0)
