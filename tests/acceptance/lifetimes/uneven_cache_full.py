"""A FIFO cache of the last 8 clips, of random length. It is full after 8 of 50 steps."""

import random

random.seed(4)
cache = {}
for step in range(50):
    cache[step] = bytearray(random.randrange(100_000, 2_000_000))
    if len(cache) > 8:
        del cache[next(iter(cache))]
