"""Snapshots of millions of objects stay small, count them all, and still show who holds a leak."""

import json
import sys

import pytest

from tests.recorder.interpreters import interpreters
from tests.recorder.sources import line_of, names_on
from tests.support import checked, compile_c, run
from tests.support.snapshots import read_entries

ROWS, STEPS = 300_000, 40
MIB = 1 << 20

PRELUDE = f"""\
import contextlib, ctypes, os, pathlib, time
import torch

tracer = ctypes.CDLL(None)

def make_rows():
    return [{{"id": i, "text": f"sample {{i}}", "tokens": [i, i + 1, i + 2]}} for i in range({ROWS})]

def steps():
    for step in range({STEPS}):
        yield step
        tracer.leaktrace_step()

def finish():
    '''Takes the last snapshot, and prints the pid and the most memory that the copy had to itself.'''
    tracer.leaktrace_snapshot(b"last")
    peak = 0
    for copy in pathlib.Path(f"/proc/self/task/{{os.getpid()}}/children").read_text().split():
        with contextlib.suppress(OSError, IndexError):
            while True:
                usage = pathlib.Path(f"/proc/{{copy}}/smaps_rollup").read_text()
                peak = max(peak, int(usage.split("Private_Dirty:")[1].split()[0]) << 10)
                time.sleep(0.005)
    print(os.getpid(), peak, flush=True)
"""


class Job:
    """A program that calls finish() in one of its processes."""

    def __init__(self, trace, body):
        self.source = PRELUDE + body
        (trace.directory.parent / "train.py").write_text(self.source)
        pid, self.copy_bytes = map(int, checked(trace.record([sys.executable, "train.py"])).stdout.split())
        self.snapshot = max(trace.directory.glob(f"*-{pid}-*.ltsnap"), key=lambda path: int(path.suffixes[-2][1:]))
        self.entries = read_entries(self.snapshot)
        self.leaks = trace.report()["leaks"]

    def count(self, type_name):
        return sum(entry.count for entry in self.entries if entry.type == type_name)

    def assert_cheap(self, objects):
        assert self.snapshot.stat().st_size < MIB
        assert self.copy_bytes < 48 * MIB + 24 * objects


def test_a_data_set_is_counted_and_the_leak_beside_it_is_named(trace):
    job = Job(
        trace,
        """
rows, outputs = make_rows(), []
for step in steps():
    for _ in range(100):
        outputs.append(torch.ones(64))
finish()
""",
    )
    job.assert_cheap(8 * ROWS)
    for type_name, per_row in {"dict": 1, "list": 1, "str": 1, "int": 3}.items():
        assert job.count(type_name) == pytest.approx(per_row * ROWS, rel=0.01)
    assert job.count("Tensor") == 100 * STEPS
    assert len({entry.birth for entry in job.entries if entry.type == "Tensor"}) >= STEPS // 2
    (leak,) = job.leaks
    assert "outputs" in names_on(leak) and leak["culprit"]["line"] == line_of(job.source, "outputs.append")

    holder = json.loads(checked(trace.tool("why", "--format", "json")).stdout)["holders"][0]
    assert "rows" in names_on(holder) and holder["objects"] == pytest.approx(8 * ROWS, rel=0.01)


def test_small_tensors_from_one_line_are_counted_by_holder(trace):
    job = Job(
        trace,
        f"""
def sample():
    return torch.ones(4)

samples, kept = [sample() for _ in range({ROWS})], []
for step in steps():
    kept.extend(sample() for _ in range(2000))
finish()
""",
    )
    job.assert_cheap(4 * (ROWS + 2000 * STEPS))
    assert job.count("Tensor") == ROWS + 2000 * STEPS
    (leak,) = job.leaks
    assert "kept" in names_on(leak)
    holders = json.loads(checked(trace.tool("why", "--format", "json")).stdout)["holders"]
    objects = {names_on(holder)[1]: holder["objects"] for holder in holders[:2]}
    blocks_each = round(objects["samples"] / ROWS)  # it depends on the release of PyTorch
    assert objects == pytest.approx({"samples": blocks_each * ROWS, "kept": blocks_each * 2000 * STEPS}, rel=0.001)


def test_a_long_history_is_traced_to_its_variable(trace):
    job = Job(
        trace,
        """
weight, total = torch.ones(1, requires_grad=True), torch.zeros(1)
for step in steps():
    for _ in range(5000):
        total = total + weight
finish()
""",
    )
    job.assert_cheap(4 * 5000 * STEPS)
    assert sum(entry.count for entry in job.entries if "AddBackward" in (entry.type or "")) == 5000 * STEPS
    (leak,) = job.leaks
    assert "total" in names_on(leak) and leak["culprit"]["line"] == line_of(job.source, "total + weight")


def test_words_that_many_sentences_share_need_few_edges(trace):
    job = Job(
        trace,
        f"""
words = [f"word {{i}}" for i in range(5000)]
sentences, lengths = [words[i % 4900 : i % 4900 + 50] for i in range({ROWS})], []
for step in steps():
    lengths.extend(step + i / 7 for i in range(5000))
finish()
""",
    )
    job.assert_cheap(3 * ROWS)
    assert job.count("float") == pytest.approx(5000 * STEPS, rel=0.01)
    (leak,) = job.leaks
    assert "lengths" in names_on(leak)


def test_cycles_in_a_large_heap_are_still_cycles(trace):
    job = Job(
        trace,
        """
import gc
gc.disable()

class Record:
    def __init__(self):
        self.data, self.me = torch.ones(256), self

rows = make_rows()
for step in steps():
    for _ in range(500):
        Record()
finish()
""",
    )
    job.assert_cheap(8 * ROWS)
    assert [leak["reach"] for leak in job.leaks] == ["awaiting_gc"]


WORKER = """
rows, cache = make_rows(), []
if os.fork():
    os._exit(os.wait()[1] != 0)
for step in steps():
    for i in range(step * 50, step * 50 + {each_step}):
        row = rows[-1000 - 100 * i]
        {statement}
finish()
os._exit(0)
"""


def test_a_worker_passes_over_the_data_set_that_it_only_reads(trace):
    job = Job(trace, WORKER.format(each_step=50, statement="cache.append(torch.tensor(row['tokens'] * 100))"))
    job.assert_cheap(0)
    assert job.count("dict") < ROWS / 4
    (leak,) = job.leaks
    assert "cache" in names_on(leak)


@pytest.mark.parametrize(
    ("each_step", "statement"),
    [(1, "row['decoded'] = torch.ones(10_000)"), (50, "row['tokens'].append(bytes(900 + step))")],
)
def test_a_worker_that_adds_to_inherited_rows_has_them_walked(trace, each_step, statement):
    job = Job(trace, WORKER.format(each_step=each_step, statement=statement))
    job.assert_cheap(8 * ROWS)
    assert job.count("dict") == pytest.approx(ROWS, rel=0.01)
    assert job.leaks[0]["reach"] == "rooted" and "rows" in names_on(job.leaks[0])


PLAIN = f"""\
import ctypes

class Row:
    def __init__(self, i):
        self.fields = {{"text": f"sample {{i}}", "tokens": [i + 1000, i / 7]}}

tracer, rows, seen = ctypes.CDLL(None), [Row(i) for i in range({ROWS // 3})], {{}}
for step in range({STEPS}):
    for i in range(2000):
        seen[step, i] = Row(i)
    tracer.leaktrace_step()
tracer.leaktrace_snapshot(b"last")
"""


@pytest.mark.parametrize("python", interpreters())
def test_each_python_has_its_containers_storage_found(trace, tmp_path, python):
    if run([python, "-c", "import ctypes"]).returncode:
        pytest.skip(f"{python} does not run")
    (tmp_path / "rows.py").write_text(PLAIN)
    checked(trace.record([python, "rows.py"]))
    (leak,) = trace.report()["leaks"]
    assert "seen" in names_on(leak)
    rows, seen, rest = json.loads(checked(trace.tool("why", "--format", "json")).stdout)["holders"][:3]
    assert {names_on(rows)[1], names_on(seen)[1]} == {"rows", "seen"} and rest["bytes"] < MIB


LOST_AMONG_HELD = f"""\
#include <leaktrace.h>
#include <stdlib.h>

struct link {{
    struct link *next;
    char text[40];
}} *table;
void *volatile latest;

int main(void)
{{
    for (int i = 0; i < {ROWS}; i++) {{
        struct link *link = calloc(1, sizeof *link);
        link->next = table;
        table = link;
    }}
    for (int step = 0; step < {STEPS}; step++) {{
        for (int i = 0; i < 5000; i++)
            latest = calloc(1, 100);
        leaktrace_step();
    }}
    leaktrace_snapshot("last");
}}
"""


def test_lost_blocks_beside_a_long_list_are_lost(trace, tmp_path):
    checked(trace.record([compile_c(LOST_AMONG_HELD, tmp_path)]))
    assert all(path.stat().st_size < MIB for path in trace.directory.glob("*.ltsnap"))
    (leak,) = trace.report()["leaks"]
    assert leak["reach"] == "unreachable" and leak["bytes_per_step"] == pytest.approx(500_000, rel=0.05)
