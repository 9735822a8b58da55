"""A backlog builds up, and is then worked off into a list that keeps everything."""

import collections
import time

import leaktrace


def serve():
    backlog, done = collections.deque(), []
    for step in range(400):
        backlog.append(bytearray(100_000))
        for _ in range(min(8, len(backlog)) if step > 280 else 0):
            done.append(backlog.popleft())
        if step == 270:
            leaktrace.snapshot()
            input("waiting\n")  # until the snapshot has been written
        time.sleep(0.001)


serve()
