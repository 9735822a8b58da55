"""A heap that outgrows the plain part of the side table, and one with gaps that a snapshot leaves out."""

import sys

import pytest

from tests.recorder.sources import held_at_end
from tests.support import checked, compile_c

THREADS, PAIRS = 4, 6000
SCATTERED = f"""\
#include <leaktrace.h>
#include <pthread.h>
#include <stdlib.h>

void *small_blocks[{THREADS}][{PAIRS}], *large_blocks[{THREADS}][{PAIRS}];

__attribute__((noinline)) void *make_small(void)
{{
    return calloc(1, 40);
}}

static void *fill(void *thread)
{{
    for (int i = 0; i < {PAIRS}; i++) {{
        large_blocks[(long)thread][i] = malloc(20000);
        small_blocks[(long)thread][i] = make_small();
    }}
    return NULL;
}}

int main(void)
{{
    pthread_t threads[{THREADS}];
    for (long i = 0; i < {THREADS}; i++)
        pthread_create(&threads[i], NULL, fill, (void *)i);
    for (int i = 0; i < {THREADS}; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < {THREADS}; i++)
        for (int j = 0; j < {PAIRS}; j += 2)
            free(small_blocks[i][j]);
    void **chain = NULL;
    for (int step = 0; step < 40; step++) {{
        for (int i = 0; i < 100; i++) {{
            void **link = calloc(1, 1000);
            *link = chain;
            small_blocks[0][0] = chain = link;
        }}
        leaktrace_step();
    }}
}}
"""


def test_small_blocks_among_hundreds_of_megabytes_are_counted_and_walked(trace, tmp_path):
    checked(trace.record([compile_c(SCATTERED, tmp_path)]))
    report = trace.report()
    (process,) = report["processes"]
    assert process["complete"]
    assert held_at_end(process, "make_small") == (THREADS * PAIRS // 2, THREADS * PAIRS * 20)
    (leak,) = report["leaks"]
    assert leak["reach"] == "rooted" and leak["bytes_per_step"] == pytest.approx(100_000, rel=0.05)


GAPS = """\
import ctypes, os
import torch

class Usage(ctypes.Structure):
    _fields_ = [(name, ctypes.c_size_t) for name in "heap a b c d e f used free g".split()]

libc = ctypes.CDLL(None)
libc.mallinfo2.restype = Usage
blocks = [torch.full((25_000,), float(i)) for i in range(400)]
blocks = [block for i, block in enumerate(blocks) if i % 10 == 0]
before = libc.mallinfo2()

model = torch.nn.Linear(8, 8)
history = []
for step in range(30):
    loss = model(torch.ones(4, 8)).sum()
    loss.backward()
    history.append(bytes(20_000 + step))

refill = [torch.full((25_000,), 1.0) for _ in range(300)]
if not (child := os.fork()):
    os._exit(sum(int(block[-1]) + int(block[12_345]) for block in blocks + refill) != 2 * (7800 + 300))
del refill
print(before.free >> 20, (libc.mallinfo2().used - before.used) >> 20, os.waitpid(child, 0)[1])
"""


@pytest.mark.parametrize("allocator", ["pymalloc", "malloc"])
def test_a_snapshot_gives_back_the_free_heap_whole(trace, tmp_path, allocator):
    (tmp_path / "train.py").write_text(GAPS)
    done = checked(trace.record([sys.executable, "train.py"], env={"PYTHONMALLOC": allocator}))
    free_mib, risen_mib, child_status = map(int, done.stdout.split())
    assert free_mib > 30 and risen_mib < 4 and child_status == 0
    # Other work follows each list, the last one's in the child. That excuses all but the one that grew in training.
    assert [leak["path"][1]["name"] for leak in trace.report()["leaks"]] == ["history"]
    assert "global `history`" in checked(trace.tool("why", "--name", "history")).stdout


DENSE = """\
import os

def first(count):
    return [bytes(size) for size in [100] * count]

def second(count):
    return [bytes(size) for size in [100] * count]

kept = first(400_000), second(200_000)
os._exit(0)
"""


def test_a_dense_heap_of_objects_is_counted_by_site(trace, tmp_path):
    (tmp_path / "load.py").write_text(DENSE)
    checked(trace.record([sys.executable, "load.py"]))
    (process,) = trace.report()["processes"]
    for line, count in (4, 400_000), (7, 200_000):
        blocks = sum(entry["blocks"] for entry in process["live_at_end"] if entry["line"] == line)
        assert blocks == pytest.approx(count, abs=8)
