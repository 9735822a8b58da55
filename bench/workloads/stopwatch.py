"""Times a workload's loop."""

import contextlib
import os
import time
from collections.abc import Iterator


@contextlib.contextmanager
def timed_loop() -> Iterator[None]:
    # Opening a pipe waits for its other end, so two runs that share a core start their loops together.
    if meeting := os.environ.get("BENCH_MEETING"):
        mode, _, pipe = meeting.partition(":")
        open(pipe, mode).close()
    start, cpu_start = time.perf_counter(), time.process_time()
    yield
    elapsed, cpu = time.perf_counter() - start, time.process_time() - cpu_start
    print(f"loop_seconds={elapsed:.4f}\nloop_cpu_seconds={cpu:.4f}")
