"""Usage: hog.py BYTES_PER_STEP STEPS. Leaks in blocks too small to draw attention one by one."""

import sys

size, steps = map(int, sys.argv[1:])
hoard = []
for step in range(steps):
    batch = [bytes([step % 256]) * 2000 for _ in range(size // 2000)]
    hoard.append(batch)
print("ok")
