"""A pointer that is left over from a dead object holds nothing."""

import sys

from tests.support import checked

CALLBACKS = """\
import atexit, ctypes, gc

class Job:
    def __init__(self):
        self.data = bytes(1 << 20)

    def close(self):
        pass

jobs = [Job() for _ in range(20)]  # few enough for the table that start-up made
dicts = [{} for _ in range(80)]
del dicts
gc.collect()  # empties the free list of dicts, whose array still has their addresses
while jobs:
    atexit.register(jobs.pop().close)  # a bound method is as large as a dict
ctypes.CDLL(None).leaktrace_snapshot(b"registered")
"""


def test_the_interpreters_free_lists_do_not_displace_a_real_holder(trace, tmp_path):
    program = tmp_path / "callbacks.py"
    program.write_text(CALLBACKS)
    checked(trace.record([sys.executable, program]))
    said = checked(trace.tool("why", "--name", "Job", "--limit", "20", "--all")).stdout
    assert "HOLDER 1 of 1   20 MiB" in said and "bound method Job.close" in said
    assert "`_PyRuntime`: bound method" not in said
