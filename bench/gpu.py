"""What tracing costs a loop that waits for the GPU, as paired ratios. `make test-gpu` runs it."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

MOST = 1.05
PROGRAMS = Path(__file__).resolve().parent.parent / "tests/cuda/programs"
LOOP = """
import time, torch
from fine_tune import fine_tune
for step, _ in enumerate(fine_tune(steps={steps}, width=1024, batch={batch})):
    if step == 4:
        torch.cuda.synchronize()
        began = time.monotonic()
torch.cuda.synchronize()
print(time.monotonic() - began)
"""


def loop_seconds(loop: str, *preload: str) -> float:
    with tempfile.TemporaryDirectory() as trace:
        libraries = ":".join(filter(None, [*preload, os.environ.get("LD_PRELOAD")]))
        variables = {**os.environ, "LD_PRELOAD": libraries, "LEAKTRACE_OUTPUT": trace, "LEAKTRACE_QUIET": "1"}
        command = [sys.executable, "-B", "-c", loop]
        return float(subprocess.run(command, cwd=PROGRAMS, env=variables, check=True, stdout=subprocess.PIPE).stdout)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("--pairs", type=int, default=3)
    parser.add_argument("--steps", type=int, default=85)
    parser.add_argument("--batch", type=int, default=32, help="1 fits on the stand-in GPU")
    args = parser.parse_args()
    library = str(args.library.resolve())
    loop = LOOP.format(steps=args.steps, batch=args.batch)
    ratios = [loop_seconds(loop, library) / loop_seconds(loop) for _ in range(args.pairs)]
    middle = statistics.median(ratios)
    print(f"A GPU-bound loop takes {middle:.3f}x ({min(ratios):.3f} to {max(ratios):.3f}); the bound is {MOST}x")
    return int(middle > MOST)


if __name__ == "__main__":
    sys.exit(main())
