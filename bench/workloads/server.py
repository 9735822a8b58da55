"""Serves requests beside something that is slow to look through, and prints the longest that one took.

Arguments: sparse, mappings or threads; and for how many seconds.
"""

import mmap
import sys
import threading
import time

kind, seconds = sys.argv[1], float(sys.argv[2])
NO_RESERVE = 0x4000
private = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | NO_RESERVE
mappings = []
if kind == "sparse":
    mappings.append(mmap.mmap(-1, 100 << 30, private))
    for offset in range(0, 100 << 30, 1 << 30):
        mappings[0][offset] = 1
elif kind == "mappings":
    for number in range(30_000):
        # Neighbours that are alike would be joined.
        mappings.append(mmap.mmap(-1, 4096, private, mmap.PROT_READ | mmap.PROT_WRITE * (number % 2)))
        if number % 2:
            mappings[-1][0] = 1
else:
    never = threading.Event()
    for _ in range(500):
        threading.Thread(target=never.wait, daemon=True).start()

longest = 0.0
began = last = time.perf_counter()
while last - began < seconds:
    response = [str(number) * 9 for number in range(200)]
    now = time.perf_counter()
    longest, last = max(longest, now - last), now
print(f"longest={longest:.4f}")
