"""A worker's statement keeps a few small blocks, then large ones, while its parent has the turn to make a copy."""

import fcntl
import os
import time
from pathlib import Path

from copies import snapshot

kept = []


def work():
    for times in [1] * 6 + [1000] * 10:
        scratch = bytearray(1000)  # another statement, so that each pass is a rise
        kept.append(scratch * times)


snapshot()
with next(Path(os.environ["LEAKTRACE_OUTPUT"]).glob("*.ltturn")).open() as turn:
    fcntl.flock(turn, fcntl.LOCK_EX)
    if not (worker := os.fork()):
        work()
        os._exit(0)
    time.sleep(1)
    fcntl.flock(turn, fcntl.LOCK_UN)
os.waitpid(worker, 0)
