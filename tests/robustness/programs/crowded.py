"""Usage: crowded.py MEGABYTES. Rewrites all its memory right after each snapshot, which a copy would double."""

import ctypes
import sys

blocks = [bytearray(b"x") * 100_000 for _ in range(int(sys.argv[1]) * 10)]
objects = [[number] for number in range(100_000)]
for turn in range(2):
    ctypes.CDLL(None).leaktrace_snapshot(b"crowded")
    for block in blocks:
        block[::4096] = bytes([turn]) * 25
print("ok")
