import fcntl
import os

import pytest

pytest.register_assert_rewrite("tests.cuda.machine")

from tests.cuda.machine import REAL  # noqa: E402
from tests.support import BUILD, ROOT, checked, run  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def programs():
    """Builds the stand-ins and the programs, one pytest worker at a time. On a real GPU they are prebuilt."""
    if REAL:
        return
    with open(__file__) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        command = ["make", "-s", "cuda-programs", f"BUILD={os.path.relpath(BUILD, ROOT)}"]
        checked(run(command, cwd=ROOT, env={"MAKEFLAGS": None}))
