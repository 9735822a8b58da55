"""The tracer's memory is never a finding."""

import sys

from tests.support import checked, compile_c

# The tracer has no record of what an import made, so each new object among those takes a page of its tables.
REPLACES_IMPORTED_OBJECTS = """
import ctypes
from table import ROWS

for step in range(16):
    for index in range(step * 20_000, (step + 1) * 20_000, 30):
        ROWS[index] = None
    batch = [bytes(400) for _ in range(700)]
    del batch
    ctypes.CDLL(None).leaktrace_step()
"""


def test_growth_of_the_tracers_tables_is_not_the_programs(trace, tmp_path):
    (tmp_path / "site-packages").mkdir()
    (tmp_path / "site-packages" / "table.py").write_text("ROWS = [bytes(400) for _ in range(320_000)]")
    (tmp_path / "program.py").write_text(REPLACES_IMPORTED_OBJECTS)
    checked(trace.record([sys.executable, "program.py"], env={"PYTHONPATH": tmp_path / "site-packages"}))

    checked(trace.tool("gate"))
    assert trace.report()["processes"][0]["untracked_bytes_per_step"] < 100_000


def test_a_log_that_outgrows_its_first_windows_still_opens(trace, tmp_path):
    # Each mark logs a sample. The windows that are given up must outweigh all of the tracer's other memory.
    source = """
void leaktrace_mark(void) __attribute__((weak));
int main(void)
{
    for (int i = 0; i < 250000; i++)
        leaktrace_mark();
}
"""
    checked(trace.record([compile_c(source, tmp_path, "-fPIC")]))
    assert sum(log.stat().st_size for log in trace.directory.glob("*.ltlog")) > 2 << 20
    assert trace.report()["processes"][0]["complete"]
